/* Classes of bytes, for the parsers in this folder. None depends on the locale. */
#ifndef PROTO_ASCII_H
#define PROTO_ASCII_H

#include "proto/vector.h"

/* The initialisers of a table with an entry for each byte: entry(0) to entry(255). */
#define ASCII_TABLE(entry) \
    ASCII_64(entry, 0), ASCII_64(entry, 64), ASCII_64(entry, 128), ASCII_64(entry, 192)
#define ASCII_64(f, c) \
    ASCII_16(f, c), ASCII_16(f, (c) + 16), ASCII_16(f, (c) + 32), ASCII_16(f, (c) + 48)
#define ASCII_16(f, c) ASCII_4(f, c), ASCII_4(f, (c) + 4), ASCII_4(f, (c) + 8), ASCII_4(f, (c) + 12)
#define ASCII_4(f, c) f(c), f((c) + 1), f((c) + 2), f((c) + 3)

enum {
    ASCII_TOKEN = 1, /* RFC 9110, 5.6.2 */
    ASCII_HOST = 2,  /* RFC 3986's unreserved and sub-delims */
};

extern const uint8_t ascii_classes[256];
extern const int8_t ascii_hex_values[256];

static inline bool ascii_is(char byte, unsigned classes)
{
    return (ascii_classes[(uint8_t)byte] & classes) != 0;
}

static inline bool ascii_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool ascii_is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

/* Tab is not one, here. */
static inline bool ascii_is_control(char byte)
{
    return ((uint8_t)byte < ' ' && byte != '\t') || byte == 0x7f;
}

static inline char ascii_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
}

/* -1 if it is no hex digit. */
static inline int ascii_hex_value(char byte)
{
    return ascii_hex_values[(uint8_t)byte];
}

/* The byte that a leading "%XX" stands for, or -1. */
static inline int ascii_percent_value(struct span text)
{
    if (text.size < 3 || text.data[0] != '%')
        return -1;

    int high = ascii_hex_value(text.data[1]);
    int low = ascii_hex_value(text.data[2]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

/* How many of the first bytes are in one of `classes`. */
static inline size_t ascii_run(struct span text, unsigned classes)
{
    size_t count = 0;

    while (count < text.size && ascii_is(text.data[count], classes))
        count++;
    return count;
}

static inline vector_t ascii_controls(vector_t bytes)
{
    return (((bytes & ~0x1f) == 0) & (bytes != '\t')) | (bytes == 0x7f);
}

/* The offset of the first control character, or text.size. */
static inline size_t ascii_find_control(struct span text)
{
    return vector_find(text, ascii_controls);
}

#endif
