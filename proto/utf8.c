#include "proto/utf8.h"

#include "proto/vector.h"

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
#define IS_FORBIDDEN_START(first, second)                                                \
    ((((first) == 0xe0) & ((second) < 0xa0)) | (((first) == 0xed) & ((second) > 0x9f)) | \
     (((first) == 0xf0) & ((second) < 0x90)) | (((first) == 0xf4) & ((second) > 0x8f)))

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
    return size > 2 && IS_FORBIDDEN_START(bytes[0], bytes[1]) ? 0 : size;
}

/* The same rules for sixteen bytes, each judged by the three before it, which must be there. */
static bool has_fault(const char *sixteen)
{
    typedef uint8_t bytes_t __attribute__((vector_size(VECTOR_BYTES)));
    bytes_t bytes = (bytes_t)vector_at(sixteen);
    bytes_t back3 = (bytes_t)vector_at(sixteen - 3);

    if (!vector_any((vector_t)(bytes | back3)))
        return false;

    bytes_t back1 = (bytes_t)vector_at(sixteen - 1);
    bytes_t back2 = (bytes_t)vector_at(sixteen - 2);
    vector_t must_continue = (back1 >= 0xc0) | (back2 >= 0xe0) | (back3 >= 0xf0);
    return vector_any((must_continue ^ ((bytes & 0xc0) == 0x80)) | ((bytes & 0xfe) == 0xc0) |
                      (bytes > 0xf4) | IS_FORBIDDEN_START(back1, bytes));
}

static vector_t is_not_plain_ascii(vector_t bytes)
{
    return bytes <= 0;
}

/* Moves past whole characters until it reaches `enough` or a fault. */
static size_t skip_characters(struct span text, size_t at, size_t enough)
{
    for (size_t size = 1; at < enough && size > 0; at += size)
        size = utf8_char_size(span_after(text, at));
    return at;
}

size_t utf8_valid_size(struct span text)
{
    size_t at = vector_find(text, is_not_plain_ascii);
    if (at == text.size)
        return at;

    size_t start = skip_characters(text, at, UTF8_CHAR_MAX - 1);
    if (start < UTF8_CHAR_MAX - 1)
        return start;
    for (at = start; text.size - at >= VECTOR_BYTES && !has_fault(text.data + at);)
        at += VECTOR_BYTES;

    /* The last character that began may be cut short. */
    while (at > start && (text.data[--at] & 0xc0) == 0x80)
        continue;
    return skip_characters(text, at, text.size);
}
