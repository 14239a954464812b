/* The bound, and the callers who wait for tasks to finish: for room, or for an idle pool. */
#ifndef POOL_PROGRESS_H
#define POOL_PROGRESS_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)

#define NOBODY_WAITS UINT64_MAX

/* All but the last need the lock. */

/* Wakes the callers whose wait is over, and sets notify_at for the rest. */
void tpool__progress_notify(tpool_t *pool);

/* Waits until there is room or the pool shuts down; false if the deadline comes first. */
bool tpool__progress_await_room(tpool_t *pool, uint64_t deadline_ns);

static inline uint64_t progress_room_seen(const tpool_t *pool)
{
    uint64_t limit = pool->done_seen + pool->max_threads + pool->max_waiting;
    return limit > pool->queue.added ? limit - pool->queue.added : 0; /* a resize can overfill */
}

/* How many of `wanted` more tasks fit. */
static inline size_t progress_room(tpool_t *pool, size_t wanted)
{
    if (progress_room_seen(pool) < wanted)
        pool->done_seen = atomic_load(&pool->done);
    uint64_t room = progress_room_seen(pool);
    return room < wanted ? (size_t)room : wanted;
}

static inline void progress_finish_task(tpool_t *pool)
{
    uint64_t done = atomic_fetch_add(&pool->done, 1) + 1;
    if (done >= atomic_load(&pool->notify_at)) {
        pthread_mutex_lock(&pool->lock);
        tpool__progress_notify(pool);
        pthread_mutex_unlock(&pool->lock);
    }
}

#pragma GCC visibility pop

#endif
