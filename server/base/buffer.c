#include "server/base/buffer.h"

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "server/base/macros.h"

#define FIRST_CAPACITY ((size_t)256)

bool buffer_grow_to(struct buffer *buffer, size_t capacity)
{
    if (capacity <= buffer->capacity)
        return true;

    size_t more = capacity - buffer->capacity;
    if (!budget_take(buffer->budget, buffer->capacity, more))
        return false;

    char *data = realloc(buffer->data, capacity);
    if (data == NULL) {
        budget_give(buffer->budget, more);
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_shrink_to(struct buffer *buffer, size_t capacity)
{
    assert(capacity >= buffer->size && capacity > 0);

    char *data = capacity < buffer->capacity ? realloc(buffer->data, capacity) : NULL;
    if (data != NULL) {
        budget_give(buffer->budget, buffer->capacity - capacity);
        buffer->data = data;
        buffer->capacity = capacity;
    }
}

char *buffer_grow(struct buffer *buffer, size_t more)
{
    if (more <= PTRDIFF_MAX - buffer->size) {
        size_t needed = MAX(buffer->size + more, FIRST_CAPACITY);

        /* Doubling keeps appends linear. Near the budget's end, ask for less before failing. */
        for (size_t step = buffer->capacity;; step /= 2) {
            size_t capacity = MAX(needed, buffer->capacity + step);
            if (buffer_grow_to(buffer, capacity))
                return buffer->data + buffer->size;
            if (capacity == needed)
                break;
        }
    }
    buffer->failed = true;
    return NULL;
}

void buffer_remove(struct buffer *buffer, size_t offset, size_t count)
{
    assert(offset + count <= buffer->size);
    buffer->size -= count;
    if (count > 0 && offset < buffer->size)
        memmove(buffer->data + offset, buffer->data + offset + count, buffer->size - offset);
}

void buffer_free(struct buffer *buffer)
{
    if (buffer->data != NULL) {
        budget_give(buffer->budget, buffer->capacity);
        free(buffer->data);
    }
    *buffer = (struct buffer){.budget = buffer->budget};
}
