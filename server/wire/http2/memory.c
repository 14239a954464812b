/* nghttp2's allocator. It charges --max-buffered, and keeps small blocks for reuse, as each request
 * takes several. Only the loop's thread uses it. */
#include "server/wire/http2/session.h"

#include <stdalign.h>
#include <stdlib.h>

#define CLASS_BYTES ((size_t)32)
#define POOLED_BYTES (HTTP2_MEMORY_CLASSES * CLASS_BYTES)

/* About what nghttp2 takes for a new connection. */
#define SESSION_BYTES ((size_t)28 * 1024)

/* What precedes each block's data, whose first bytes are a struct spare while it is unused. */
struct block {
    alignas(max_align_t) size_t size;
    struct http2_memory *memory;
};

static struct block *block_of(void *data)
{
    return (struct block *)data - 1;
}

static struct budget *account_for(struct http2_memory *memory, size_t size)
{
    return size > POOLED_BYTES ? &memory->sessions : memory->budget;
}

static void destroy(struct spare *spare)
{
    struct block *block = block_of(spare);

    budget_give(account_for(block->memory, block->size),
                budget_block_bytes(sizeof(*block) + block->size));
    free(block);
}

static void *new_block(struct http2_memory *memory, size_t size)
{
    struct block *block = malloc(sizeof(*block) + size);
    if (block == NULL)
        return NULL;

    *block = (struct block){size, memory};
    budget_overdraw(account_for(memory, size), budget_block_bytes(sizeof(*block) + size));
    return block + 1;
}

static size_t class_of(size_t size)
{
    return (size - (size > 0)) / CLASS_BYTES;
}

void *http2_memory_insist(struct http2_memory *memory, size_t size)
{
    if (size > POOLED_BYTES)
        return new_block(memory, size);

    struct spare *spare = spares_take(&memory->spares[class_of(size)]);
    return spare != NULL ? spare : new_block(memory, (class_of(size) + 1) * CLASS_BYTES);
}

void http2_memory_release(void *data)
{
    if (data == NULL)
        return;

    const struct block *block = block_of(data);
    if (block->size > POOLED_BYTES)
        destroy(data);
    else
        spares_put(&block->memory->spares[class_of(block->size)], data);
}

/* nghttp2 does not survive every failure, so the budget refuses it nothing. */
static void *on_malloc(size_t size, void *context)
{
    return http2_memory_insist(context, size);
}

static void on_free(void *data, void *context)
{
    (void)context;
    http2_memory_release(data);
}

static void *on_calloc(size_t count, size_t size, void *context)
{
    size_t total = 0;
    void *data = __builtin_mul_overflow(count, size, &total) ? NULL : on_malloc(total, context);

    return data != NULL ? memset(data, 0, total) : NULL;
}

static void *on_realloc(void *old, size_t size, void *context)
{
    void *data = on_malloc(size, context);

    if (data != NULL && old != NULL) {
        memcpy(data, old, MIN(size, block_of(old)->size));
        http2_memory_release(old);
    }
    return data;
}

void http2_memory_open(struct http2_memory *memory, struct exchanges *all)
{
    memory->calls = (nghttp2_mem){memory, on_malloc, on_free, on_calloc, on_realloc};
    memory->budget = all->budget;
    memory->sessions = (struct budget){.whole = all->budget, .share = BUDGET_CONNECTION};
    for (size_t i = 0; i < HTTP2_MEMORY_CLASSES; i++) {
        memory->spares[i].destroy = destroy;
        exchanges_add_spares(all, &memory->spares[i]);
    }
}

bool http2_memory_admits_session(const struct http2_memory *memory)
{
    return budget_admits_connection(memory->budget, SESSION_BYTES);
}
