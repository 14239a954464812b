#include "server/json/json.h"

#include <assert.h>

#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "server/base/macros.h"
#include "server/json/json_check.h"

static void *take(void *context, size_t size)
{
    struct json *json = context;
    char *start = json->memory + json->memory_used;

    json->memory_used += roundup(size, alignof(max_align_t));
    assert(json->memory_used <= sizeof(json->memory));
    return start;
}

/* Only a buffer grows, and the generator is given none. */
static void *retake(void *context, void *old, size_t size)
{
    assert(old == NULL);
    return take(context, size);
}

static void leave(void *context, void *old)
{
    (void)context;
    (void)old;
}

static void print(void *out, const char *text, size_t size)
{
    /* Most calls are for one mark of punctuation, which should not cost a call to memcpy. */
    if (size == 1)
        buffer_append(out, text, 1);
    else
        buffer_append(out, text, size);
}

void json_begin_untyped(struct json *json, tpoold_request_t *request)
{
    yajl_alloc_funcs allocator = {.malloc = take, .realloc = retake, .free = leave, .ctx = json};

    json->memory_used = 0;
    json->request = request;
    json->out = reply_body(request);
    json->generator = yajl_gen_alloc(&allocator);
    yajl_gen_config(json->generator, yajl_gen_print_callback, print, json->out);
    json_open_object(json);
}

void json_begin(struct json *json, tpoold_request_t *request)
{
    reply_set_type(request, MEDIA_TYPE_JSON);
    json_begin_untyped(json, request);
}

void json_end(struct json *json)
{
    json_close_object(json);
    buffer_append(json->out, "\n", 1);
}

void json_open_object(struct json *json)
{
    yajl_gen_map_open(json->generator);
}

void json_close_object(struct json *json)
{
    yajl_gen_map_close(json->generator);
}

void json_open_array(struct json *json)
{
    yajl_gen_array_open(json->generator);
}

void json_close_array(struct json *json)
{
    yajl_gen_array_close(json->generator);
}

void json_null(struct json *json)
{
    yajl_gen_null(json->generator);
}

void json_bool(struct json *json, bool value)
{
    yajl_gen_bool(json->generator, value);
}

/* YAJL writes a "number" as it is given, which serves for any value that is already JSON. */
static void put_verbatim(struct json *json, struct span text)
{
    yajl_gen_number(json->generator, text.data, text.size);
}

void json_utf8(struct json *json, struct span text)
{
    const char *data = text.size > 0 ? text.data : "";
    yajl_gen_string(json->generator, (const unsigned char *)data, text.size);
}

/* YAJL sees an empty string, and so writes the punctuation around it. */
size_t json_gap(struct json *json)
{
    json_utf8(json, SPAN(""));
    if (!json->out->failed)
        json->out->size -= strlen("\"\"");
    return json->out->size;
}

void json_bytes(struct json *json, struct span bytes)
{
    struct json_string string = {.rest = bytes};

    json_gap(json);
    while (!json_string_write(&string, json->out))
        continue;
}

void json_text_member(struct json *json, const char *name, const char *text)
{
    json_name(json, name);
    if (text != NULL)
        json_bytes(json, span_of(text));
    else
        json_null(json);
}

void json_number_member(struct json *json, const char *name, uint64_t number)
{
    char digits[HTTP_NUMBER_MAX];

    json_name(json, name);
    put_verbatim(json, span_between(digits, http_put_number(digits, number)));
}

static size_t count_non_ascii(struct span bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes.size; i++)
        count += (unsigned char)bytes.data[i] >> 7;
    return count;
}

static struct span latin1_to_utf8(char *out, struct span bytes)
{
    char *end = out;

    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        if (byte >= 0x80)
            *end++ = (char)(0xC0 | byte >> 6);
        *end++ = (char)(byte >= 0x80 ? byte & 0xBF : byte);
    }
    return span_between(out, end);
}

void json_latin1(struct json *json, struct span bytes)
{
    size_t more = count_non_ascii(bytes);
    if (more == 0) {
        json_utf8(json, bytes);
        return;
    }

    char *text = request_alloc(json->request, bytes.size + more);
    json_utf8(json, text != NULL ? latin1_to_utf8(text, bytes) : SPAN(""));
}

void json_document(struct json *json, struct span text)
{
    struct span document = json_check(text);
    put_verbatim(json, document.size > 0 ? document : SPAN("null"));
}
