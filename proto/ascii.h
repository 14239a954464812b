/* Classes of bytes, for the parsers in this folder. None depends on the locale. */
#ifndef PROTO_ASCII_H
#define PROTO_ASCII_H

#include <endian.h>

#include "proto/span.h"

enum {
    ASCII_TOKEN = 1, /* RFC 9110, 5.6.2 */
    ASCII_HOST = 2,  /* RFC 3986's unreserved and sub-delims */
};

extern const uint8_t ascii_classes[256];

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
    if (ascii_is_digit(byte))
        return byte - '0';
    byte = ascii_lower(byte);
    return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : -1;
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

/* The offset of the first control character, or text.size. Nearly every byte of a head passes
 * here and nowhere else, so it tests sixteen at a time. */
static inline size_t ascii_find_control(struct span text)
{
    typedef uint8_t block_t __attribute__((vector_size(16)));
    typedef uint64_t halves_t __attribute__((vector_size(16)));
    size_t at = 0;

    for (; text.size - at >= sizeof(block_t); at += sizeof(block_t)) {
        block_t block;
        memcpy(&block, text.data + at, sizeof(block));

        halves_t hits = (halves_t)(((block < ' ') & (block != '\t')) | (block == 0x7f));
        if (hits[0] != 0)
            return at + (size_t)__builtin_ctzll(le64toh(hits[0])) / 8;
        if (hits[1] != 0)
            return at + 8 + (size_t)__builtin_ctzll(le64toh(hits[1])) / 8;
    }
    while (at < text.size && !ascii_is_control(text.data[at]))
        at++;
    return at;
}

#endif
