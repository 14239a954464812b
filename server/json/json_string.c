#include "server/json/json_string.h"

#include "proto/ascii.h"
#include "proto/base64.h"
#include "proto/media_type.h"
#include "proto/utf8.h"
#include "server/base/macros.h"

#define DATA_SCHEME SPAN("data:")
#define DATA_ENCODING SPAN(";base64,")
#define QUOTES 2

/* What follows a byte's backslash; 0 if it needs none. */
#define ESCAPE(c) ((c) == '"' ? '"' : (c) == '\\' ? '\\' : (c) < ' ' ? LETTER(c) : 0)
#define LETTER(c)        \
    ((c) == '\b'   ? 'b' \
     : (c) == '\t' ? 't' \
     : (c) == '\n' ? 'n' \
     : (c) == '\f' ? 'f' \
     : (c) == '\r' ? 'r' \
                   : 'u')
#define HEX_DIGIT(n) ((n) < 10 ? '0' + (n) : 'A' + (n)-10)
#define BYTE_AT(place, byte) ((uint64_t)(byte) << 8 * (place))
#define SPELLING(c)                                                                      \
    (BYTE_AT(0, ESCAPE(c) ? '\\' : (c)) | BYTE_AT(1, ESCAPE(c)) | BYTE_AT(2, '0') |      \
     BYTE_AT(3, '0') | BYTE_AT(4, HEX_DIGIT((c) >> 4)) | BYTE_AT(5, HEX_DIGIT((c)&15)) | \
     BYTE_AT(7, ESCAPE(c) == 'u' ? 6                                                     \
                : ESCAPE(c)      ? 2                                                     \
                                 : 1))

/* Each byte as it is written in a string, from the lowest byte up. The highest holds the size. */
static const uint64_t spellings[256] = {ASCII_TABLE(SPELLING)};

static inline size_t size_of(uint64_t spelling)
{
    return (size_t)(spelling >> 56);
}

static inline size_t size_of_each(const char *text, size_t count)
{
    size_t size = 0;

#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        size += size_of(spellings[(uint8_t)text[i]]);
    return size;
}

static size_t escaped_size(struct span text)
{
    size_t size = 0;

    for (; text.size >= VECTOR_BYTES; text = span_after(text, VECTOR_BYTES)) {
        bool is_plain = !vector_any(json_needs_escape(vector_at(text.data)));
        size += is_plain ? VECTOR_BYTES : size_of_each(text.data, VECTOR_BYTES);
    }
    return size + size_of_each(text.data, text.size);
}

/* It has no branch to mispredict, as quotes are everywhere in a JSON document. For that it writes
 * up to seven bytes past the end that it returns. */
static inline char *put_spelling(char *out, uint64_t spelling)
{
    uint64_t bytes = htole64(spelling);

    memcpy(out, &bytes, sizeof(bytes));
    return out + size_of(spelling);
}

/* All loads come first, or each would wait to learn where the store before it goes. */
static inline char *put_eight(char *out, const char *text)
{
    uint64_t eight[8];

#pragma GCC unroll 8
    for (size_t i = 0; i < ARRAY_SIZE(eight); i++)
        eight[i] = spellings[(uint8_t)text[i]];
#pragma GCC unroll 8
    for (size_t i = 0; i < ARRAY_SIZE(eight); i++)
        out = put_spelling(out, eight[i]);
    return out;
}

static char *put_escaped(char *out, struct span text)
{
    for (; text.size >= VECTOR_BYTES; text = span_after(text, VECTOR_BYTES)) {
        if (vector_any(json_needs_escape(vector_at(text.data))))
            out = put_eight(put_eight(out, text.data), text.data + 8);
        else
            out = span_put(out, (struct span){text.data, VECTOR_BYTES});
    }
    for (size_t i = 0; i < text.size; i++)
        out = put_spelling(out, spellings[(uint8_t)text.data[i]]);
    return out;
}

void json_string_escape(struct buffer *out, struct span text)
{
    while (text.size > 0) {
        struct span block = {text.data, MIN(text.size, JSON_BLOCK_BYTES)};
        char *room = buffer_reserve(out, 6 * block.size + sizeof(uint64_t));
        if (room == NULL)
            return;

        out->size += (size_t)(put_escaped(room, block) - room);
        text = span_after(text, block.size);
    }
}

static struct span type_of(const struct json_string *string)
{
    return string->type.size > 0 ? string->type : SPAN(MEDIA_TYPE_BINARY);
}

static inline bool looks_encoded(struct span text, struct span type)
{
    return span_take_prefix(&text, DATA_SCHEME) && span_take_prefix(&text, type) &&
           span_take_prefix(&text, DATA_ENCODING);
}

static void choose_spelling(struct json_string *string)
{
    bool is_text = !looks_encoded(string->rest, type_of(string)) && utf8_is_valid(string->rest);

    string->spelling = is_text ? JSON_ESCAPED : JSON_BASE64;
}

uint64_t json_string_size(struct json_string *string)
{
    choose_spelling(string);
    if (string->spelling == JSON_ESCAPED)
        return QUOTES + escaped_size(string->rest);
    return QUOTES + DATA_SCHEME.size + escaped_size(type_of(string)) + DATA_ENCODING.size +
           base64_encoded_size(string->rest.size);
}

static char *put_opening(char *out, struct json_string *string)
{
    string->opened = true;
    *out++ = '"';
    if (string->spelling == JSON_ESCAPED)
        return out;
    return span_put(put_escaped(span_put(out, DATA_SCHEME), type_of(string)), DATA_ENCODING);
}

bool json_string_write(struct json_string *string, struct buffer *out)
{
    size_t most = 6 * (string->rest.size + string->type.size) +
                  sizeof("\"data:" MEDIA_TYPE_BINARY ";base64,\"");
    char *end = buffer_reserve(out, most < JSON_WRITE_MAX ? most : JSON_WRITE_MAX);
    if (end == NULL)
        return true;

    if (string->spelling == JSON_UNDECIDED)
        choose_spelling(string);
    if (!string->opened)
        end = put_opening(end, string);

    struct span block = {string->rest.data, MIN(string->rest.size, JSON_BLOCK_BYTES)};
    end = string->spelling == JSON_ESCAPED ? put_escaped(end, block) : base64_encode(end, block);
    string->rest = span_after(string->rest, block.size);
    if (string->rest.size == 0)
        *end++ = '"';
    out->size = (size_t)(end - out->data);
    return string->rest.size == 0;
}
