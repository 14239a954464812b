/* A view of bytes that someone else owns. It has no terminator, and may hold NULs. Letter case
 * means ASCII's, whatever the locale. */
#ifndef PROTO_SPAN_H
#define PROTO_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>

struct span {
    const char *data; /* may be NULL if size is 0 */
    size_t size;
};

/* Of a string literal: as an initialiser, and as a value. */
#define SPAN_INIT(literal)              \
    {                                   \
        "" literal, sizeof(literal) - 1 \
    }
#define SPAN(literal) ((struct span)SPAN_INIT(literal))

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

/* All but the first `count` bytes, which must be there. */
static inline struct span span_after(struct span span, size_t count)
{
    return count == 0 ? span : (struct span){span.data + count, span.size - count};
}

/* For a write. Nothing writes through it; struct iovec merely cannot say so. */
static inline struct iovec span_iovec(struct span span)
{
    union {
        const char *from;
        void *to;
    } data = {span.data};
    return (struct iovec){data.to, span.size};
}

static inline bool span_equals(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Orders two as strcmp would. */
static inline int span_compare(struct span a, struct span b)
{
    size_t size = a.size < b.size ? a.size : b.size;
    int order = size > 0 ? memcmp(a.data, b.data, size) : 0;

    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool span_starts_with(struct span span, struct span prefix)
{
    return span.size >= prefix.size && span_equals((struct span){span.data, prefix.size}, prefix);
}

bool span_equals_nocase(struct span a, struct span b);
bool span_starts_with_nocase(struct span span, struct span prefix);

static inline bool span_contains(struct span span, char byte)
{
    return span.size > 0 && memchr(span.data, byte, span.size) != NULL;
}

/* If `rest` starts with `prefix`, moves it past that and returns true. */
static inline bool span_take_prefix(struct span *rest, struct span prefix)
{
    if (!span_starts_with(*rest, prefix))
        return false;
    *rest = span_after(*rest, prefix.size);
    return true;
}

bool span_take_prefix_nocase(struct span *rest, struct span prefix);

/* Without spaces and tabs at either end. */
struct span span_trim(struct span span);

/* Returns what comes before the first `separator`, and leaves in `rest` what follows it. With no
 * separator it returns everything, and leaves rest->data NULL. */
static inline struct span span_cut(struct span *rest, char separator)
{
    struct span first = *rest;
    const char *found = first.size > 0 ? memchr(first.data, separator, first.size) : NULL;

    if (found == NULL) {
        *rest = (struct span){NULL, 0};
        return first;
    }
    *rest = span_between(found + 1, first.data + first.size);
    return span_between(first.data, found);
}

/* Takes the next item of a list such as "a, b,,c", trimmed. Empty items are skipped. */
bool span_next_item(struct span *rest, char separator, struct span *item);

/* Whether `item` stands between the separators of `list`, exactly. */
bool span_has_item(struct span list, char separator, struct span item);

/* Reads one or more decimal digits and nothing else. False for more than INT64_MAX. */
bool span_to_number(struct span span, uint64_t *number);

/* Copies the bytes to `out`, and returns their end there. */
static inline char *span_put(char *out, struct span bytes)
{
    if (bytes.size > 0)
        memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

#endif
