/* The bound, and the callers who wait for tasks to finish: for room, an idle pool or a group. */
#ifndef POOL_PROGRESS_H
#define POOL_PROGRESS_H

#include "pool/pool.h"
#include "pool/tsan.h"

#pragma GCC visibility push(hidden)

#define NOBODY_WAITS UINT64_MAX

/* ---- With the lock ---- */

/* Wakes the callers whose wait is over, and sets notify_at for the rest. */
void tpool__progress_notify(tpool_t *pool);

/* Waits until there is room or an add would fail for another reason; false if the deadline comes
 * first. `group` may be NULL. */
bool tpool__progress_await_room(tpool_t *pool, const tpool_group_t *group, uint64_t deadline_ns);

/* Whether the group has no task. If it has, those who wait for it will be woken when it has not. */
bool tpool__progress_group_is_empty(tpool_group_t *group);

/* Gives up the place of a task that was removed from the queue, and will not run. */
void tpool__progress_give_up(tpool_t *pool, struct entry entry);

/* The same, after handing it to the drop callback, for which it releases the lock. */
void tpool__progress_drop(tpool_t *pool, struct entry entry);

/* The report that a group awaits. It may free the group. */
void tpool__progress_report(tpool_group_t *group);

/* Takes a task off its group's balance. Returns whether the caller must report, and else the group
 * may be gone. This alone needs no lock. */
static inline bool progress_count_down(tpool_group_t *group)
{
    tsan_release(&group->balance);
    return atomic_fetch_sub(&group->balance, 1) == 1;
}

/* Why an add would fail even with room, or 0. */
static inline int progress_refusal(const tpool_t *pool, const tpool_group_t *group)
{
    if (group != NULL && group->cancel != 0)
        return ECANCELED;
    return pool->phase == PHASE_OPEN ? 0 : ESHUTDOWN;
}

static inline uint64_t progress_done(tpool_t *pool)
{
    uint64_t done = atomic_load(&pool->done);
    tsan_acquire(&pool->done);
    return done;
}

static inline uint64_t progress_room_seen(const tpool_t *pool)
{
    uint64_t limit = pool->done_seen + pool->max_threads + pool->max_waiting;
    return limit > pool->queue.added ? limit - pool->queue.added : 0; /* a resize can overfill */
}

/* How many of `wanted` more tasks fit. */
static inline size_t progress_room(tpool_t *pool, size_t wanted)
{
    if (progress_room_seen(pool) < wanted)
        pool->done_seen = progress_done(pool);
    uint64_t room = progress_room_seen(pool);
    return room < wanted ? (size_t)room : wanted;
}

/* ---- Without the lock ---- */

/* The place goes first, so that it is free by the time a wait for the group returns. */
static inline void progress_finish_task(tpool_t *pool, tpool_group_t *group)
{
    tsan_release(&pool->done);
    uint64_t done = atomic_fetch_add(&pool->done, 1) + 1;
    if (done >= atomic_load(&pool->notify_at)) {
        pthread_mutex_lock(&pool->lock);
        tpool__progress_notify(pool);
        pthread_mutex_unlock(&pool->lock);
    }
    if (group != NULL && progress_count_down(group)) {
        pthread_mutex_lock(&pool->lock);
        tpool__progress_report(group);
        pthread_mutex_unlock(&pool->lock);
    }
}

#pragma GCC visibility pop

#endif
