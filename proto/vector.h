/* Sixteen bytes that are tested at once. Comparing a vector gives a mask: -1 in each byte for which
 * the comparison holds, and 0 in the others. Bytes are signed, so all but ASCII are negative. */
#ifndef PROTO_VECTOR_H
#define PROTO_VECTOR_H

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "proto/compiler.h"
#include "proto/span.h"

#define VECTOR_BYTES ((size_t)16)

typedef int8_t vector_t __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vector_unsigned_t __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vector_halves_t __attribute__((vector_size(VECTOR_BYTES)));

static inline vector_t vector_at(const char *sixteen)
{
    vector_t bytes;

    memcpy(&bytes, sixteen, sizeof(bytes));
    return bytes;
}

/* Up to eight bytes and then zeros. Loads that overlap are faster than a loop. */
static inline uint64_t vector_half_of(const char *data, size_t size)
{
    uint32_t first, last;

    if (size == 0)
        return 0;
    if (size < sizeof(first))
        return htole64((uint64_t)(uint8_t)data[0] |
                       (uint64_t)(uint8_t)data[size / 2] << (size / 2 * 8) |
                       (uint64_t)(uint8_t)data[size - 1] << (size - 1) * 8);
    memcpy(&first, data, sizeof(first));
    memcpy(&last, data + size - sizeof(last), sizeof(last));
    return htole64(le32toh(first) | (uint64_t)le32toh(last) << (size - sizeof(last)) * 8);
}

/* The first bytes of `text`, and zeros if it has too few. */
static ALWAYS_INLINE vector_t vector_of(struct span text)
{
    const size_t half = VECTOR_BYTES / 2;

    if (LIKELY(text.size >= VECTOR_BYTES))
        return vector_at(text.data);
    if (text.size <= half)
        return (vector_t)(vector_halves_t){vector_half_of(text.data, text.size), 0};
    return (vector_t)(vector_halves_t){vector_half_of(text.data, half),
                                       vector_half_of(text.data + half, text.size - half)};
}

/* Marks the bytes from `low` to `high`, which are ASCII. Adding moves them to the least values. */
static inline vector_t vector_within(vector_t bytes, int8_t low, int8_t high)
{
    return (vector_t)((vector_unsigned_t)bytes + (uint8_t)(128 - low)) <=
           (int8_t)(high - low - 128);
}

/* Bit N is set if byte N is negative, as a mask's -1 is. */
static inline unsigned vector_bits(vector_t mask)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)mask);
#else
    const uint64_t gather = UINT64_C(0x0002040810204081); /* moves the eight signs to the top */
    vector_halves_t signs = (vector_halves_t)(mask & INT8_MIN);

    return (unsigned)(le64toh(signs[0]) * gather >> 56 | le64toh(signs[1]) * gather >> 56 << 8);
#endif
}

static inline bool vector_any(vector_t mask)
{
    return vector_bits(mask) != 0;
}

/* The offset of the first byte that is marked, or VECTOR_BYTES. */
static inline size_t vector_first(vector_t mask)
{
    return (unsigned)__builtin_ctz(vector_bits(mask) | 1U << VECTOR_BYTES);
}

/* The first byte from `at` on that `test` marks, or `end`, which is not NULL. It must mark a zero.
 */
static ALWAYS_INLINE const char *vector_seek(const char *at, const char *end,
                                             vector_t (*test)(vector_t))
{
    for (; LIKELY((uintptr_t)at <= (uintptr_t)end - VECTOR_BYTES); at += VECTOR_BYTES) {
        unsigned marks = vector_bits(test(vector_at(at)));

        if (LIKELY(marks != 0))
            return at + (unsigned)__builtin_ctz(marks);
    }
    return at + vector_first(test(vector_of(span_between(at, end))));
}

/* The same as an offset in any span, or text.size. */
static ALWAYS_INLINE size_t vector_find(struct span text, vector_t (*test)(vector_t))
{
    if (text.size == 0)
        return 0;
    return (size_t)(vector_seek(text.data, text.data + text.size, test) - text.data);
}

#endif
