/* Any bytes as a JSON string from which they can be recovered: themselves if they are UTF-8, and
 * otherwise "data:TYPE;base64,...". Text that starts just as that would is encoded too.
 *
 * A string is measured first and then written a block at a time, so its size needs no memory. */
#ifndef SERVER_JSON_JSON_STRING_H
#define SERVER_JSON_JSON_STRING_H

#include "proto/http_reply.h"
#include "proto/vector.h"
#include "server/base/buffer.h"

enum {
    JSON_BLOCK_BYTES = 1536, /* a multiple of base64's three */
    JSON_TYPE_MAX = 1024,
    JSON_WRITE_MAX = 6 * JSON_BLOCK_BYTES + 16, /* the room that one json_string_write takes */
};

enum json_spelling {
    JSON_UNDECIDED,
    JSON_ESCAPED,
    JSON_BASE64,
};

struct json_string {
    struct span rest;
    struct span type; /* UTF-8, up to JSON_TYPE_MAX bytes; empty for MEDIA_TYPE_BINARY */

    /* Zeros at first. */
    enum json_spelling spelling;
    bool opened;
};

static inline vector_t json_needs_escape(vector_t bytes)
{
    return ((bytes & ~0x1f) == 0) | (bytes == '"') | (bytes == '\\');
}

/* Of the whole string, with its quotes. Not after writing has begun. */
uint64_t json_string_size(struct json_string *string);

/* Appends the next piece, and returns true if that was the last, or if `out` could not grow. */
bool json_string_write(struct json_string *string, struct buffer *out);

/* Appends UTF-8 as it stands between a string's quotes. */
void json_string_escape(struct buffer *out, struct span text);

#endif
