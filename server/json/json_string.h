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

/* Takes bytes off `rest` and decodes them into `block`, which it fills unless `rest` runs out.
 * Returns how many it wrote. */
typedef size_t json_decoder_t(struct span *rest, char block[JSON_BLOCK_BYTES]);

enum json_spelling {
    JSON_UNDECIDED,
    JSON_WORD, /* all of it, by json_word_size; `decode` must then be NULL */
    JSON_ESCAPED,
    JSON_BASE64,
};

struct json_string {
    struct span rest;
    json_decoder_t *decode; /* NULL: the bytes stand for themselves */
    struct span type;       /* UTF-8, up to JSON_TYPE_MAX bytes; empty for MEDIA_TYPE_BINARY */

    enum json_spelling spelling; /* a maker that knows of a word may say so */
    bool opened;                 /* the writer's own */
};

static inline vector_t json_needs_escape(vector_t bytes)
{
    return ((bytes & ~0x1f) == 0) | (bytes == '"') | (bytes == '\\');
}

static inline vector_t json_ends_word(vector_t bytes)
{
    return (bytes <= '+') | (bytes == ':') | (bytes == '=') | (bytes == '\\');
}

/* How many of the first bytes, up to a block, are ASCII that means nothing special in a JSON
 * string, a data URL or a form. Most names and many values are such words, which need no work. */
static inline __attribute__((always_inline)) size_t json_word_size(struct span text)
{
    if (text.size > JSON_BLOCK_BYTES)
        text.size = JSON_BLOCK_BYTES;
    return vector_find(text, json_ends_word);
}

/* The slow half of json_string_size. */
uint64_t json_string_survey(struct json_string *string);

/* Of the whole string, with its quotes. Not after writing has begun. */
static inline uint64_t json_string_size(struct json_string *string)
{
    return string->spelling == JSON_WORD ? string->rest.size + 2 : json_string_survey(string);
}

/* Appends the next piece, and returns true if that was the last, or if `out` could not grow. */
bool json_string_write(struct json_string *string, struct buffer *out);

/* Writes a word with its quotes, and returns the end. */
static inline char *json_put_word(char *out, struct span word)
{
    *out = '"';
    out = span_put(out + 1, word);
    *out = '"';
    return out + 1;
}

static inline void json_string_init_word(struct json_string *string, struct span word)
{
    *string = (struct json_string){.rest = {word.data, word.size}, .spelling = JSON_WORD};
}

/* Makes a string of bytes that `decode`, which may be NULL, leaves alone if they are a word. */
static inline __attribute__((always_inline)) void
json_string_init(struct json_string *string, struct span bytes, json_decoder_t *decode)
{
    if (json_word_size(bytes) == bytes.size)
        json_string_init_word(string, bytes);
    else
        *string = (struct json_string){.rest = bytes, .decode = decode};
}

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

#endif
