/* Objects kept for reuse with their small buffers, so that a request needs no malloc. One thread
 * uses a list. */
#ifndef SERVER_BASE_SPARES_H
#define SERVER_BASE_SPARES_H

#include "server/base/budget.h"
#include "server/base/buffer.h"

#define SPARES_MAX 8192 /* in one list */

/* Embedded in the object. */
struct spare {
    struct spare *next;
};

/* Starts as zeros, with the first two set. */
struct spares {
    void (*destroy)(struct spare *spare);
    const struct budget *budget; /* a whole one: spares are kept only while it is little used */
    struct spare *newest;
    size_t count;
    struct spares *next; /* in a chain of lists that are freed together */
};

/* The most recent, which is likeliest to be in the cache; NULL if there is none. */
static inline struct spare *spares_take(struct spares *spares)
{
    struct spare *spare = spares->newest;

    if (spare != NULL) {
        spares->newest = spare->next;
        spares->count--;
    }
    return spare;
}

/* Keeps the object, or destroys it. */
static inline void spares_put(struct spares *spares, struct spare *spare)
{
    const struct budget *budget = spares->budget;

    if (spares->count == SPARES_MAX || (budget != NULL && !budget_is_little_used(budget))) {
        spares->destroy(spare);
        return;
    }
    spare->next = spares->newest;
    spares->newest = spare;
    spares->count++;
}

/* Destroys the objects of every list in a chain. True if there were any. */
bool spares_free(struct spares *chain);

/* ---- Buffers as spares ---- */

/* The memory of small buffers, kept for reuse by owners that often have no use for it. It stays
 * charged, so all the buffers that share a list must have the same whole budget as the list. */

/* The list's `destroy`. */
void spare_buffers_destroy(struct spare *spare);

/* As buffer_free. */
void spare_buffers_put(struct spares *spares, struct buffer *buffer);

/* Gives memory to a buffer that has none, if there is any. */
void spare_buffers_take(struct spares *spares, struct buffer *buffer);

#endif
