/* Growable bytes whose capacity is charged to a budget. One thread at a time may use a buffer.
 * It starts as zeros, with `budget` set. A failure to grow sets `failed` until the next clear, so
 * a run of appends needs one check, at its end. */
#ifndef SERVER_BASE_BUFFER_H
#define SERVER_BASE_BUFFER_H

#include <string.h>

#include "proto/span.h"
#include "server/base/budget.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    struct budget *budget;
    bool failed;
};

/* Raises the capacity to exactly `capacity`, if it is less. Does not set `failed`. */
bool buffer_grow_to(struct buffer *buffer, size_t capacity);

/* Lowers the capacity to `capacity`, if it is more. That is at least `size`, and not 0. */
void buffer_shrink_to(struct buffer *buffer, size_t capacity);

/* The slow half of buffer_reserve. */
char *buffer_grow(struct buffer *buffer, size_t more);

/* Returns room for `more` bytes past `size`, which the caller then advances; or NULL. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (buffer->data != NULL && more <= buffer->capacity - buffer->size)
        return buffer->data + buffer->size;
    return buffer_grow(buffer, more);
}

static inline bool buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return true;

    char *room = buffer_reserve(buffer, size);
    if (room == NULL)
        return false;
    memcpy(room, data, size);
    buffer->size += size;
    return true;
}

static inline bool buffer_append_text(struct buffer *buffer, const char *text)
{
    return buffer_append(buffer, text, strlen(text));
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

/* Removes `count` bytes at `offset`, and closes the gap. */
void buffer_remove(struct buffer *buffer, size_t offset, size_t count);

/* Empties the buffer and keeps its memory. */
static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

/* Empties the buffer and releases its memory. It may be used again. */
void buffer_free(struct buffer *buffer);

/* Empties the buffer, and keeps its memory only if that is small. */
static inline void buffer_recycle(struct buffer *buffer)
{
    if (buffer->capacity > BUDGET_SMALL_BYTES)
        buffer_free(buffer);
    buffer_clear(buffer);
}

#endif
