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

static struct span type_of(const struct json_string *string)
{
    return string->type.size > 0 ? string->type : SPAN(MEDIA_TYPE_BINARY);
}

static inline bool looks_encoded(struct span text, struct span type)
{
    return span_take_prefix(&text, DATA_SCHEME) && span_take_prefix(&text, type) &&
           span_take_prefix(&text, DATA_ENCODING);
}

struct survey {
    uint64_t size;
    uint64_t escaped_size;
    bool is_text;
};

static inline bool is_text(struct span bytes, struct span type)
{
    return !looks_encoded(bytes, type) && utf8_is_valid(bytes);
}

static struct survey survey_plain(struct span bytes, struct span type)
{
    if (!is_text(bytes, type))
        return (struct survey){.size = bytes.size};
    return (struct survey){bytes.size, escaped_size(bytes), true};
}

/* A character that a block cuts in two is moved to just before the next block. */
static struct survey survey_decoded(struct json_string string)
{
    char room[UTF8_CHAR_MAX + JSON_BLOCK_BYTES];
    char *block = room + UTF8_CHAR_MAX;
    struct survey survey = {.is_text = true};
    size_t cut = 0;

    while (string.rest.size > 0) {
        struct span bytes = json_string_take(&string, block);

        if (survey.size == 0 && looks_encoded(bytes, type_of(&string)))
            survey.is_text = false;
        survey.size += bytes.size;
        if (!survey.is_text)
            continue;
        survey.escaped_size += escaped_size(bytes);
        cut += bytes.size - utf8_valid_size((struct span){block - cut, cut + bytes.size});
        survey.is_text = cut < UTF8_CHAR_MAX;
        if (survey.is_text && cut > 0)
            memmove(block - cut, block + bytes.size - cut, cut);
    }
    survey.is_text &= cut == 0;
    return survey;
}

uint64_t json_string_survey(struct json_string *string)
{
    struct span type = type_of(string);
    struct survey survey =
        string->decode != NULL ? survey_decoded(*string) : survey_plain(string->rest, type);

    string->spelling = survey.is_text ? JSON_ESCAPED : JSON_BASE64;
    if (survey.is_text)
        return QUOTES + survey.escaped_size;
    return QUOTES + DATA_SCHEME.size + escaped_size(type) + DATA_ENCODING.size +
           base64_encoded_size(survey.size);
}

static char *put_opening(char *out, struct json_string *string)
{
    string->opened = true;
    *out++ = '"';
    if (string->spelling == JSON_ESCAPED)
        return out;
    return span_put(put_escaped(span_put(out, DATA_SCHEME), type_of(string)), DATA_ENCODING);
}

static char *put_block(char *out, struct json_string *string)
{
    char block[JSON_BLOCK_BYTES];

    /* A string that fits in one block is decoded only once. */
    if (string->spelling == JSON_UNDECIDED && string->rest.size > JSON_BLOCK_BYTES)
        json_string_survey(string);

    struct span bytes = json_string_take(string, block);
    if (string->spelling == JSON_UNDECIDED)
        string->spelling = is_text(bytes, type_of(string)) ? JSON_ESCAPED : JSON_BASE64;
    if (!string->opened)
        out = put_opening(out, string);
    return string->spelling == JSON_ESCAPED ? put_escaped(out, bytes) : base64_encode(out, bytes);
}

static bool write_word(struct span word, struct buffer *out)
{
    char *end = buffer_reserve(out, word.size + QUOTES);

    if (end != NULL)
        out->size = (size_t)(json_put_word(end, word) - out->data);
    return true;
}

bool json_string_write(struct json_string *string, struct buffer *out)
{
    if (string->spelling == JSON_WORD)
        return write_word(string->rest, out);

    size_t most = 6 * (string->rest.size + string->type.size) +
                  sizeof("\"data:" MEDIA_TYPE_BINARY ";base64,\"");
    char *end = buffer_reserve(out, most < JSON_WRITE_MAX ? most : JSON_WRITE_MAX);
    if (end == NULL)
        return true;

    end = put_block(end, string);
    if (string->rest.size == 0)
        *end++ = '"';
    out->size = (size_t)(end - out->data);
    return string->rest.size == 0;
}
