/* Any bytes as a JSON string from which they can be recovered: themselves if they are UTF-8, and
 * otherwise "data:TYPE;base64,...". Text that starts just as that would is encoded too.
 *
 * A string is measured first and then written a block at a time, so its size needs no memory. */
#ifndef SERVER_JSON_JSON_STRING_H
#define SERVER_JSON_JSON_STRING_H

#include "proto/span.h"
#include "server/base/buffer.h"

#define BINARY_TYPE "application/octet-stream"

enum {
    JSON_BLOCK_BYTES = 1536, /* a multiple of base64's three */
    JSON_TYPE_MAX = 1024,
    JSON_WRITE_MAX = 6 * JSON_BLOCK_BYTES + 16, /* the room that one json_string_write takes */
};

/* Takes bytes off `rest` and decodes them into `block`, which it fills unless `rest` runs out.
 * Returns how many it wrote. Text of only letters, digits and "-._" must decode to itself. */
typedef size_t json_decoder_t(struct span *rest, char block[JSON_BLOCK_BYTES]);

enum json_spelling {
    JSON_UNDECIDED,
    JSON_ESCAPED,
    JSON_BASE64,
};

struct json_string {
    struct span rest;
    json_decoder_t *decode; /* NULL: the bytes stand for themselves */
    struct span type;       /* UTF-8, up to JSON_TYPE_MAX bytes; empty for BINARY_TYPE */

    /* The writer's own; zeros at first. */
    enum json_spelling spelling;
    bool opened;
};

/* Of the whole string, with its quotes. Not after writing has begun. */
uint64_t json_string_size(struct json_string *string);

/* Appends the next piece, and returns true if that was the last, or if `out` could not grow. */
bool json_string_write(struct json_string *string, struct buffer *out);

/* Takes the next block of the bytes that the string stands for. It may lie in `block`. */
static inline struct span json_string_take(struct json_string *string, char block[JSON_BLOCK_BYTES])
{
    if (string->decode != NULL)
        return (struct span){block, string->decode(&string->rest, block)};

    struct span taken = string->rest;
    if (taken.size > JSON_BLOCK_BYTES)
        taken.size = JSON_BLOCK_BYTES;
    string->rest = span_after(string->rest, taken.size);
    return taken;
}

/* Whether it is one block that needs neither decoding nor escaping, as most names are. */
bool json_string_is_word(const struct json_string *string);

#endif
