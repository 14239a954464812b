/* A work item: one task for the pool, and its way there and back. Its owner embeds it.
 *
 * From dispatch_submit until `done` or `refuse` is called, or dispatch_withdraw succeeds, a pool
 * thread may have the item, and the loop may only read what its `run` leaves unchanged. */
#ifndef SERVER_WORK_ITEM_H
#define SERVER_WORK_ITEM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "server/base/refusal.h"

struct item;

struct item_type {
    /* On a pool thread. */
    void (*run)(struct item *item);

    /* The rest are called on the loop, and never from within a call of the owner's. `refuse` means
     * that the item never ran. */
    void (*done)(struct item *item);
    void (*refuse)(struct item *item, enum refusal why);

    /* `run` has passed --handler-timeout; `done` follows if it ever returns. NULL: no limit. */
    void (*overdue)(struct item *item);
};

/* Why an item crosses the pool, which decides what may befall it on the way. */
enum crossing {
    CROSSING_REQUEST,  /* can be refused, and has a deadline */
    CROSSING_NEWCOMER, /* can be refused */
    CROSSING_INPUT,    /* of a client that has been let in: waits for room */
    CROSSING_STEP,     /* the same, but --when-full block does not stop other input for it */
};

TAILQ_HEAD(item_list, item);

struct item {
    /* Set by the owner before each crossing. */
    const struct item_type *type;
    bool brief; /* `run` never waits, and takes microseconds */

    /* The loop's. */
    enum crossing crossing;
    bool has_thread; /* one was free for it when it was submitted */
    bool stuck;      /* has run for twice --handler-timeout */
    uint64_t queued_ns;
    uint64_t left_ns;       /* when its client seemed to leave, if it did; the owner sets this */
    uint64_t overdue_ns;    /* the `started_ns` for which `overdue` has been called */
    struct item_list *list; /* in which it stands; NULL once it is the owner's again */
    TAILQ_ENTRY(item) link;

    /* The pool thread's. Relaxed, as the pool's queue and the mailbox order all other memory. */
    struct threads *threads;
    struct item *next_done;
    uint64_t run_ns;             /* of one that is not brief, once it is back */
    _Atomic uint64_t started_ns; /* 0 until a thread has it */
    atomic_bool has_returned;
};

static inline uint64_t item_started_ns(const struct item *item)
{
    return atomic_load_explicit(&item->started_ns, memory_order_relaxed);
}

/* A `run` that goes on to another request calls this, so that each has the whole of
 * --handler-timeout. */
static inline void item_restart(struct item *item, uint64_t now_ns)
{
    atomic_store_explicit(&item->started_ns, now_ns, memory_order_relaxed);
}

static inline bool item_has_returned(const struct item *item)
{
    return atomic_load_explicit(&item->has_returned, memory_order_relaxed);
}

#endif
