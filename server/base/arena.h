/* Memory that is handed out piece by piece, released all at once, and charged to a budget.
 * It starts as zeros, with `budget` set. One thread at a time may use it. */
#ifndef SERVER_BASE_ARENA_H
#define SERVER_BASE_ARENA_H

#include "proto/span.h"
#include "server/base/budget.h"

struct arena_block;

struct arena {
    struct budget *budget;
    struct arena_block *kept;   /* the one that outlasts a reset */
    struct arena_block *others; /* a list */
    char *next;                 /* of the block that is being handed out */
    size_t room;
    size_t charged; /* all that the budget is owed */
};

/* Aligned for any type. NULL if the budget or the system has no room. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_alloc_zeroed(struct arena *arena, size_t size);

/* A copy with a NUL after it, or NULL likewise. */
char *arena_copy(struct arena *arena, struct span text);

/* Takes `size` bytes of the budget until the next reset. */
bool arena_charge(struct arena *arena, size_t size);

/* Releases all but one small block, so that ordinary requests never call malloc. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
