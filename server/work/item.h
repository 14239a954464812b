/* A work item: one task for the pool, and its way there and back. Its owner embeds it.
 *
 * From dispatch_submit until `done` or `refuse` is called, or dispatch_withdraw succeeds, a pool
 * thread may have the item, and the loop may only read what its `run` leaves unchanged. */
#ifndef SERVER_WORK_ITEM_H
#define SERVER_WORK_ITEM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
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
    CROSSING_NEEDS_ROOM = 1 << 0, /* is refused if it does not fit; any other waits for room */
    CROSSING_EXPIRES = 1 << 1,    /* is refused if it waits too long */
    CROSSING_IS_BEGUN = 1 << 2,   /* goes ahead of all that is not, even in a full pool */

    CROSSING_INPUT = 0, /* a message or a block, from a client that has been let in */
    CROSSING_REQUEST = CROSSING_NEEDS_ROOM | CROSSING_EXPIRES,
    CROSSING_ADMITTED = CROSSING_IS_BEGUN | CROSSING_EXPIRES, /* a request that has had its turn */
    CROSSING_STEP = CROSSING_IS_BEGUN,
};

enum item_place {
    ITEM_AT_ROUTE,
    ITEM_PENDING,  /* until the end of the pass, or until it fits */
    ITEM_ACCEPTED, /* waiting for a thread, running, or in the mailbox */
    ITEM_LEAVING,  /* about to be refused */
};

TAILQ_HEAD(item_list, item);

/* Items in the order in which they go on. */
struct item_line {
    struct item_list begun;
    struct item_list others;
    unsigned passes; /* by begun items, of the first of the others */
};

struct item {
    /* Set by the owner before each crossing. */
    const struct item_type *type;
    struct route_limit *limit; /* NULL: none */
    uint64_t waited_ns;        /* before this crossing, which counts towards its deadline */
    bool brief;                /* `run` never waits, and takes microseconds */

    /* The loop's. */
    bool has_thread;  /* one was free for it when it was submitted */
    bool is_overflow; /* it is refused as it did not fit */
    bool stuck;       /* has run for twice --handler-timeout */
    enum crossing crossing;
    enum item_place place;
    uint64_t queued_ns;
    uint64_t overdue_ns;      /* the `started_ns` for which `overdue` has been called */
    struct bound *bound;      /* that its request waited under, until it has taught that */
    uint64_t finished_before; /* that queue's count, when the request joined it */
    TAILQ_ENTRY(item) by_age;
    TAILQ_ENTRY(item) link; /* in its place; the queue's lock covers it while it is accepted */

    /* The pool thread's. Relaxed, as the queue's lock and the mailbox order all other memory. */
    struct item *next_done;
    uint64_t keep_ns; /* `run` sets it: how long its thread waits for it to cross again */
    uint64_t run_ns;  /* once it is back; 0 if it is brief */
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

static inline void item_line_init(struct item_line *line)
{
    TAILQ_INIT(&line->begun);
    TAILQ_INIT(&line->others);
    line->passes = 0;
}

#endif
