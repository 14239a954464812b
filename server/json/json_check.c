#include "server/json/json_check.h"

#include "proto/ascii.h"
#include "proto/utf8.h"
#include "server/json/json_string.h"

/* Each take_ function moves past what it names, if that comes next, and says whether it did. */
struct cursor {
    const char *at;
    const char *end;
};

static inline bool is_space(char byte)
{
    return byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r');
}

/* At the end it gives a NUL, which fits nowhere in JSON. */
static inline char peek(const struct cursor *text)
{
    return (char)(text->at < text->end ? *text->at : '\0');
}

static inline bool take(struct cursor *text, char byte)
{
    if (peek(text) != byte)
        return false;
    text->at++;
    return true;
}

static inline void skip_space(struct cursor *text)
{
    while (is_space(peek(text)))
        text->at++;
}

static inline bool take_word(struct cursor *text, struct span word)
{
    if (!span_starts_with(span_between(text->at, text->end), word))
        return false;
    text->at += word.size;
    return true;
}

static inline bool take_digits(struct cursor *text)
{
    const char *start = text->at;

    while (ascii_is_digit(peek(text)))
        text->at++;
    return text->at > start;
}

static inline bool take_number(struct cursor *text)
{
    take(text, '-');
    if (!take(text, '0') && !take_digits(text))
        return false;
    if (take(text, '.') && !take_digits(text))
        return false;
    if (!take(text, 'e') && !take(text, 'E'))
        return true;
    if (!take(text, '+'))
        take(text, '-');
    return take_digits(text);
}

/* What follows a backslash. */
static inline bool take_escape(struct cursor *text)
{
    if (!take(text, 'u'))
        return take(text, '"') || take(text, 'n') || take(text, '\\') || take(text, '/') ||
               take(text, 't') || take(text, 'r') || take(text, 'b') || take(text, 'f');
    for (int i = 0; i < 4; i++, text->at++) {
        if (ascii_hex_value(peek(text)) < 0)
            return false;
    }
    return true;
}

static inline __attribute__((always_inline)) bool take_string(struct cursor *text)
{
    if (!take(text, '"'))
        return false;
    for (;;) {
        text->at = vector_seek(text->at, text->end, json_needs_escape);
        if (take(text, '"'))
            return true;
        if (!take(text, '\\') || !take_escape(text))
            return false;
    }
}

static inline bool take_scalar(struct cursor *text)
{
    switch (peek(text)) {
    case '"':
        return take_string(text);
    case 't':
        return take_word(text, SPAN("true"));
    case 'f':
        return take_word(text, SPAN("false"));
    case 'n':
        return take_word(text, SPAN("null"));
    default:
        return take_number(text);
    }
}

/* With its colon, and the space after each. */
static inline bool take_name(struct cursor *text)
{
    if (!take_string(text))
        return false;
    skip_space(text);
    if (!take(text, ':'))
        return false;
    skip_space(text);
    return true;
}

/* Each round takes one value, or the opening of an array or object that is not empty. */
static bool is_document(struct cursor text)
{
    char closers[JSON_MAX_DEPTH]; /* of what is open */
    size_t depth = 0;

    for (;; skip_space(&text)) {
        if (depth > 0 && closers[depth - 1] == '}' && !take_name(&text))
            return false;
        if (peek(&text) == '[' || peek(&text) == '{') {
            if (depth == JSON_MAX_DEPTH)
                return false;
            closers[depth++] = *text.at++ == '[' ? ']' : '}';
            skip_space(&text);
            if (peek(&text) != closers[depth - 1])
                continue;
        } else if (!take_scalar(&text)) {
            return false;
        }

        for (skip_space(&text); depth > 0 && take(&text, closers[depth - 1]); skip_space(&text))
            depth--;
        if (depth == 0)
            return text.at == text.end;
        if (!take(&text, ','))
            return false;
    }
}

struct span json_check(struct span text)
{
    span_take_prefix(&text, SPAN(UTF8_BYTE_ORDER_MARK));
    while (text.size > 0 && is_space(text.data[0]))
        text = span_after(text, 1);
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    if (text.size == 0 || !is_document((struct cursor){text.data, text.data + text.size}))
        return SPAN("");
    return utf8_is_valid(text) ? text : SPAN("");
}
