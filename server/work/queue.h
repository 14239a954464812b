/* Where each work item is, from its submission until it is back, and which goes next.
 *
 *     at its route, if that is at its limit --> pending --> accepted --> taken by a thread
 *
 * Begun work goes ahead of the rest, while libtpool runs its tasks strictly in order. So a task
 * names no item: it takes whichever is next here, and the pool is given a task for each that waits.
 * Only the loop's thread calls these, but for those that say otherwise. */
#ifndef SERVER_WORK_QUEUE_H
#define SERVER_WORK_QUEUE_H

#include <pthread.h>

#include "server/stats/stats.h"
#include "server/work/route_limit.h"

struct queue {
    struct stats_gauges *gauges;
    struct item_list all; /* by `by_age`, oldest first */
    struct item_line pending;
    struct item_list leaving;
    size_t count;    /* of the pending and the accepted */
    size_t accepted; /* of the latter */

    /* Under the lock. */
    alignas(64) pthread_mutex_t lock;
    struct item_line waiting; /* for a thread */
    size_t waiting_count;
    size_t tasks;   /* given to the pool, that have yet to take an item */
    size_t keepers; /* threads that wait for an item to cross again */
    size_t returns; /* such items that have, for which no keeper has yet left */
    pthread_cond_t returned;
};

/* What queue_accept has done. */
struct queue_batch {
    size_t count;
    size_t tasks;    /* that the pool must now be given; say if it takes fewer */
    bool is_brief;   /* every item is */
    bool is_in_turn; /* each of those tasks will take one of these items, or an earlier task will */
};

void queue_init(struct queue *queue, struct stats_gauges *gauges);
void queue_destroy(struct queue *queue);

/* For an item whose `crossing` and `queued_ns` are set. */
void queue_add(struct queue *queue, struct item *item);

/* Accepts pending items while fewer than `limit` are, and then all begun work. */
struct queue_batch queue_accept(struct queue *queue, size_t limit);
void queue_return_tasks(struct queue *queue, size_t count);

/* For a task, on a pool thread: the next item, with its `started_ns` set; or NULL, as when one was
 * withdrawn. */
struct item *queue_take(struct queue *queue);

/* For the thread of an item with a `keep_ns`: one before it posts the item, and the other after.
 * That returns once such an item waits again, so that the thread's next task finds it first. */
void queue_add_keeper(struct queue *queue);
void queue_await_return(struct queue *queue, uint64_t longest_ns);

/* Keeps threads from an item that none has taken, until queue_unpin. False if one has. */
bool queue_pin(struct queue *queue, const struct item *item);
void queue_unpin(struct queue *queue);

/* Takes out an item that has come through the mailbox. */
void queue_remove(struct queue *queue, struct item *item);

/* Takes out any other. False if a thread has it. */
bool queue_withdraw(struct queue *queue, struct item *item);

/* Refusing an item may withdraw any other, so a caller that walks a list first sets aside all that
 * it means to refuse. An item that a thread has is left alone. */
void queue_set_aside(struct queue *queue, struct item *item);

/* Refuses the items that were set aside. True if there were any. */
bool queue_refuse(struct queue *queue, enum refusal why);

/* The first request that is still waiting, from `item` on in `all`; or NULL. */
static inline struct item *queue_next_request(struct item *item)
{
    while (item != NULL && (!(item->crossing & CROSSING_EXPIRES) || item_started_ns(item) != 0))
        item = TAILQ_NEXT(item, by_age);
    return item;
}

#endif
