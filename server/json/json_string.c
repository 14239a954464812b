#include "server/json/json_string.h"

#include "proto/base64.h"
#include "proto/http_reply.h"
#include "proto/utf8.h"

#define DATA_SCHEME SPAN("data:")
#define DATA_ENCODING SPAN(";base64,")
#define QUOTES 2
#define UTF8_MAX 4

typedef uint8_t vector_t __attribute__((vector_size(16)));
typedef uint64_t halves_t __attribute__((vector_size(16)));

/* What follows a byte's backslash; 0 if it needs none. */
static const char escapes[256] = {
    [0 ... 7] = 'u', ['\b'] = 'b', ['\t'] = 't',      ['\n'] = 'n', ['\v'] = 'u',
    ['\f'] = 'f',    ['\r'] = 'r', [14 ... 31] = 'u', ['"'] = '"',  ['\\'] = '\\',
};

const bool json_in_words[256] = {
    ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true,
    ['-'] = true,         ['.'] = true,         ['_'] = true,
};

/* How many bytes escaping adds to each of sixteen. */
static inline halves_t growth_of(const char *sixteen)
{
    vector_t bytes;
    memcpy(&bytes, sixteen, sizeof(bytes));

    vector_t control = (vector_t)(bytes < ' ');
    vector_t named = (vector_t)((bytes >= '\b') & (bytes <= '\r') & (bytes != '\v'));
    vector_t special = (vector_t)((bytes == '"') | (bytes == '\\'));
    return (halves_t)(((control | special) & 1) | (control & ~named & 4));
}

static size_t escaped_size(struct span text)
{
    size_t size = text.size;

    for (; text.size >= sizeof(vector_t); text = span_after(text, sizeof(vector_t))) {
        halves_t growth = growth_of(text.data);
        size += (growth[0] + growth[1]) * UINT64_C(0x0101010101010101) >> 56; /* sums the bytes */
    }
    for (size_t i = 0; i < text.size; i++) {
        char escape = escapes[(uint8_t)text.data[i]];
        size += (escape != 0) + (escape == 'u' ? 4 : 0);
    }
    return size;
}

static inline char *put_each_escaped(char *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)text[i];
        char escape = escapes[byte];

        if (escape == 0) {
            *out++ = (char)byte;
            continue;
        }
        *out++ = '\\';
        *out++ = escape;
        if (escape == 'u') {
            out = http_put(out, SPAN("00"));
            *out++ = (char)('0' + (byte >> 4));
            *out++ = "0123456789ABCDEF"[byte & 15];
        }
    }
    return out;
}

/* For sixteen bytes that grow by one at most, but not for being control characters. It has no
 * branch to mispredict, as quotes are everywhere in a JSON document. */
static inline char *put_backslashed(char *out, const char *sixteen, vector_t growth)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof(growth); i++) {
        *out = '\\';
        out += growth[i];
        *out++ = sixteen[i];
    }
    return out;
}

static inline bool has_control(const char *sixteen)
{
    vector_t bytes;
    memcpy(&bytes, sixteen, sizeof(bytes));

    halves_t hits = (halves_t)(bytes < ' ');
    return (hits[0] | hits[1]) != 0;
}

static char *put_escaped(char *out, struct span text)
{
    for (; text.size >= sizeof(vector_t); text = span_after(text, sizeof(vector_t))) {
        halves_t growth = growth_of(text.data);

        if ((growth[0] | growth[1]) == 0)
            out = http_put(out, (struct span){text.data, sizeof(vector_t)});
        else if (has_control(text.data))
            out = put_each_escaped(out, text.data, sizeof(vector_t));
        else
            out = put_backslashed(out, text.data, (vector_t)growth);
    }
    return put_each_escaped(out, text.data, text.size);
}

static struct span type_of(const struct json_string *string)
{
    return string->type.size > 0 ? string->type : SPAN(BINARY_TYPE);
}

static bool skip_prefix(struct span *text, struct span prefix)
{
    if (!span_starts_with(*text, prefix))
        return false;
    *text = span_after(*text, prefix.size);
    return true;
}

static bool looks_encoded(struct span text, struct span type)
{
    return skip_prefix(&text, DATA_SCHEME) && skip_prefix(&text, type) &&
           skip_prefix(&text, DATA_ENCODING);
}

struct survey {
    uint64_t size;
    uint64_t escaped_size;
    bool is_text;
};

static struct survey survey_plain(struct span bytes, struct span type)
{
    bool is_text = !looks_encoded(bytes, type) && utf8_is_valid(bytes);
    return (struct survey){bytes.size, is_text ? escaped_size(bytes) : 0, is_text};
}

/* A character that a block cuts in two is moved to just before the next block. */
static struct survey survey_decoded(struct json_string string)
{
    char room[UTF8_MAX + JSON_BLOCK_BYTES];
    char *block = room + UTF8_MAX;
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
        survey.is_text = cut < UTF8_MAX;
        if (survey.is_text)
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
    if (string->spelling == JSON_UNDECIDED)
        json_string_survey(string);
    string->opened = true;
    *out++ = '"';
    if (string->spelling == JSON_ESCAPED)
        return out;
    return http_put(put_escaped(http_put(out, DATA_SCHEME), type_of(string)), DATA_ENCODING);
}

static char *put_block(char *out, struct json_string *string)
{
    char block[JSON_BLOCK_BYTES];

    if (!string->opened)
        out = put_opening(out, string);

    struct span bytes = json_string_take(string, block);
    return string->spelling == JSON_ESCAPED ? put_escaped(out, bytes) : base64_encode(out, bytes);
}

static bool write_word(struct span word, struct buffer *out)
{
    char *end = buffer_reserve(out, word.size + QUOTES);

    if (end != NULL) {
        *end = '"';
        *http_put(end + 1, word) = '"';
        out->size += word.size + QUOTES;
    }
    return true;
}

bool json_string_write(struct json_string *string, struct buffer *out)
{
    if (string->spelling == JSON_WORD)
        return write_word(string->rest, out);

    size_t most =
        6 * (string->rest.size + string->type.size) + sizeof("\"data:" BINARY_TYPE ";base64,\"");
    char *end = buffer_reserve(out, most < JSON_WRITE_MAX ? most : JSON_WRITE_MAX);
    if (end == NULL)
        return true;

    end = put_block(end, string);
    if (string->rest.size == 0)
        *end++ = '"';
    out->size = (size_t)(end - out->data);
    return string->rest.size == 0;
}
