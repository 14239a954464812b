/* Strict UTF-8 (RFC 3629): no overlong form, no surrogate, nothing past U+10FFFF. */
#ifndef PROTO_UTF8_H
#define PROTO_UTF8_H

#include "proto/span.h"

#define UTF8_CHAR_MAX 4 /* bytes */
#define UTF8_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* The size of the character that `text` starts with, 1 to 4; or 0 if it starts with none. */
size_t utf8_char_size(struct span text);

/* The size of the longest valid prefix. */
size_t utf8_valid_size(struct span text);

static inline bool utf8_is_valid(struct span text)
{
    return utf8_valid_size(text) == text.size;
}

#endif
