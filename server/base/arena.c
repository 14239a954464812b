#include "server/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

#include "server/base/macros.h"

#define BLOCK_BYTES ((size_t)2048)
#define ALIGNMENT alignof(max_align_t)

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
};

bool arena_charge(struct arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX - arena->charged || !budget_take(arena->budget, arena->charged, size))
        return false;
    arena->charged += size;
    return true;
}

static void refund(struct arena *arena, size_t size)
{
    if (size > 0)
        budget_give(arena->budget, size);
    arena->charged -= size;
}

static char *add_block(struct arena *arena, size_t size)
{
    if (!arena_charge(arena, size))
        return NULL;

    struct arena_block *block = malloc(sizeof *block + size);
    if (block == NULL) {
        refund(arena, size);
        return NULL;
    }
    if (size == BLOCK_BYTES && arena->kept == NULL) {
        arena->kept = block;
    } else {
        block->next = arena->others;
        arena->others = block;
    }
    return block->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX)
        return NULL;
    size = roundup(MAX(size, 1), ALIGNMENT);

    if (size > arena->room) {
        /* A large piece gets a block to itself, so that at most half of a shared one is wasted. */
        if (size > BLOCK_BYTES / 2)
            return add_block(arena, size);

        char *bytes = add_block(arena, BLOCK_BYTES);
        if (bytes == NULL)
            return NULL;
        arena->next = bytes;
        arena->room = BLOCK_BYTES;
    }
    char *piece = arena->next;
    arena->next += size;
    arena->room -= size;
    return piece;
}

void *arena_alloc_zeroed(struct arena *arena, size_t size)
{
    void *piece = arena_alloc(arena, size);

    return piece != NULL ? memset(piece, 0, size) : NULL;
}

char *arena_copy(struct arena *arena, struct span text)
{
    char *copy = arena_alloc(arena, text.size + 1);

    if (copy != NULL)
        *span_put(copy, text) = '\0';
    return copy;
}

void arena_reset(struct arena *arena)
{
    while (arena->others != NULL) {
        struct arena_block *block = arena->others;
        arena->others = block->next;
        free(block);
    }
    arena->next = arena->kept != NULL ? arena->kept->bytes : NULL;
    arena->room = arena->kept != NULL ? BLOCK_BYTES : 0;
    refund(arena, arena->charged - arena->room);
}

void arena_free(struct arena *arena)
{
    free(arena->kept);
    arena->kept = NULL;
    arena_reset(arena);
}
