#include "proto/utf8.h"

static size_t size_by_first_byte(uint8_t first)
{
    if (first < 0x80)
        return 1;
    if (first < 0xc2 || first > 0xf4)
        return 0;
    if (first < 0xe0)
        return 2;
    return first < 0xf0 ? 3 : 4;
}

/* The second byte decides whether a form is overlong, a surrogate or too high. */
static bool is_forbidden_start(uint8_t first, uint8_t second)
{
    return (first == 0xe0 && second < 0xa0) || (first == 0xed && second > 0x9f) ||
           (first == 0xf0 && second < 0x90) || (first == 0xf4 && second > 0x8f);
}

size_t utf8_char_size(struct span text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = text.size > 0 ? size_by_first_byte(bytes[0]) : 0;

    if (size > text.size)
        return 0;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    }
    return size > 2 && is_forbidden_start(bytes[0], bytes[1]) ? 0 : size;
}

static bool starts_with_ascii_word(struct span text)
{
    uint64_t word;

    if (text.size < sizeof(word))
        return false;
    memcpy(&word, text.data, sizeof(word));
    return (word & UINT64_C(0x8080808080808080)) == 0;
}

size_t utf8_valid_size(struct span text)
{
    struct span rest = text;
    size_t size;

    do {
        while (starts_with_ascii_word(rest))
            rest = span_after(rest, sizeof(uint64_t));
        size = utf8_char_size(rest);
        rest = span_after(rest, size);
    } while (size > 0);
    return text.size - rest.size;
}
