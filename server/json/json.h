/* Writes a JSON object, on one line, into a reply's body. In an object, names and values take
 * turns. No call needs checking: without memory the request fails as a whole. */
#ifndef SERVER_JSON_JSON_H
#define SERVER_JSON_JSON_H

#include <stdalign.h>
#include <yajl/yajl_gen.h>

#include "server/handler/builtin.h"
#include "server/json/json_string.h"

#define JSON_GENERATOR_BYTES 8192

struct json {
    tpoold_request_t *request;
    struct buffer *out;
    yajl_gen generator;

    /* YAJL does not check what an allocator returns. It needs memory only for its generator and for
     * a buffer's handle, which it frees at once. */
    alignas(max_align_t) char memory[JSON_GENERATOR_BYTES];
    size_t memory_used;
};

/* Open and close the outer object. json_begin sets Content-Type too; json_begin_untyped leaves
 * that to the caller. */
void json_begin(struct json *json, tpoold_request_t *request);
void json_begin_untyped(struct json *json, tpoold_request_t *request);
void json_end(struct json *json);

void json_open_object(struct json *json);
void json_close_object(struct json *json);
void json_open_array(struct json *json);
void json_close_array(struct json *json);
void json_null(struct json *json);
void json_bool(struct json *json, bool value);

/* A string that is known to be UTF-8. */
void json_utf8(struct json *json, struct span text);

static inline void json_name(struct json *json, const char *name)
{
    json_utf8(json, span_of(name));
}

/* Any bytes, as json_string.h describes. */
void json_bytes(struct json *json, struct span bytes);

/* A name and its value. Text is written as by json_bytes, and NULL as null. */
void json_text_member(struct json *json, const char *name, const char *text);
void json_number_member(struct json *json, const char *name, uint64_t number);

/* Any bytes, as a string with one character for each. */
void json_latin1(struct json *json, struct span bytes);

/* `text` verbatim, but for a byte order mark and the space around it, if it is JSON; else null. */
void json_document(struct json *json, struct span text);

/* Leaves out a name or a value, and returns the offset in `out` at which it belongs. */
size_t json_gap(struct json *json);

#endif
