#include "proto/span.h"

#include "proto/ascii.h"

/* So many bytes compare in one instruction, and most text that matches has the same case. */
#define WORD_BYTES sizeof(uint64_t)

bool span_equals_nocase(struct span a, struct span b)
{
    return a.size == b.size && span_starts_with_nocase(a, b);
}

bool span_starts_with_nocase(struct span span, struct span prefix)
{
    size_t i = 0;

    if (span.size < prefix.size)
        return false;
    while (prefix.size - i >= WORD_BYTES && memcmp(span.data + i, prefix.data + i, WORD_BYTES) == 0)
        i += WORD_BYTES;
    for (; i < prefix.size; i++) {
        if (span.data[i] != prefix.data[i] &&
            ascii_lower(span.data[i]) != ascii_lower(prefix.data[i]))
            return false;
    }
    return true;
}

bool span_take_prefix_nocase(struct span *rest, struct span prefix)
{
    if (!span_starts_with_nocase(*rest, prefix))
        return false;
    *rest = span_after(*rest, prefix.size);
    return true;
}

struct span span_trim(struct span span)
{
    while (span.size > 0 && ascii_is_blank(span.data[0]))
        span = span_after(span, 1);
    while (span.size > 0 && ascii_is_blank(span.data[span.size - 1]))
        span.size--;
    return span;
}

bool span_next_item(struct span *rest, char separator, struct span *item)
{
    while (rest->size > 0) {
        *item = span_trim(span_cut(rest, separator));
        if (item->size > 0)
            return true;
    }
    return false;
}

bool span_has_item(struct span list, char separator, struct span item)
{
    while (list.data != NULL) {
        if (span_equals(span_cut(&list, separator), item))
            return true;
    }
    return false;
}

bool span_to_number(struct span span, uint64_t *number)
{
    int64_t value = 0;

    for (size_t i = 0; i < span.size; i++) {
        if (!ascii_is_digit(span.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, span.data[i] - '0', &value))
            return false;
    }
    *number = (uint64_t)value;
    return span.size > 0;
}
