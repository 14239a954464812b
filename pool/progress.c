#include "pool/progress.h"

#include <stdlib.h>

#include "pool/threads.h"

static bool must_wait_for_room(tpool_t *pool, const tpool_group_t *group)
{
    return progress_refusal(pool, group) == 0 && progress_room(pool, 1) == 0;
}

/* Each of the next two wakes whom it can, and returns the `done` at which to try again. */

/* Only the first adder is woken. It wakes the second as it leaves, and so on. */
static uint64_t notify_adders(tpool_t *pool)
{
    struct waiter *first = TAILQ_FIRST(&pool->adders);
    if (first == NULL || waiter_state(first) != WAITER_ASLEEP)
        return NOBODY_WAITS;
    if (must_wait_for_room(pool, NULL))
        return pool->queue.added - pool->max_threads - pool->max_waiting + 1;
    tpool__waiter_wake(first);
    return NOBODY_WAITS;
}

static uint64_t notify_watchers(tpool_t *pool)
{
    if (progress_done(pool) == pool->queue.added)
        tpool__waiter_wake_all(&pool->watchers);
    return TAILQ_EMPTY(&pool->watchers) ? NOBODY_WAITS : pool->queue.added;
}

void tpool__progress_notify(tpool_t *pool)
{
    uint64_t next;
    do {
        uint64_t for_adders = notify_adders(pool);
        uint64_t for_watchers = notify_watchers(pool);
        next = for_adders < for_watchers ? for_adders : for_watchers;
        atomic_store(&pool->notify_at, next);
    } while (atomic_load(&pool->done) >= next); /* a task finished too soon to see the store */
}

/* Returns with the lock held again, and perhaps early; false once the deadline has passed. */
static bool await_notice(tpool_t *pool, struct waiter *self, uint64_t deadline_ns)
{
    waiter_set_state(self, WAITER_ASLEEP);
    tpool__progress_notify(pool);
    if (waiter_state(self) == WAITER_ASLEEP)
        tpool__threads_sleep_and_retry(pool, self, deadline_ns);
    return !deadline_has_passed(deadline_ns);
}

bool tpool__progress_await_room(tpool_t *pool, const tpool_group_t *group, uint64_t deadline_ns)
{
    struct waiter self;

    TAILQ_INSERT_TAIL(&pool->adders, &self, link);
    pool->adder_count++;
    /* A newcomer may take the room first; this caller then keeps its place in the line. */
    while (await_notice(pool, &self, deadline_ns) && must_wait_for_room(pool, group))
        continue;
    TAILQ_REMOVE(&pool->adders, &self, link);
    pool->adder_count--;
    tpool__waiter_wake_all(&pool->owner);
    return !must_wait_for_room(pool, group);
}

bool tpool__progress_group_is_empty(tpool_group_t *group)
{
    if (!group->awaits_report) {
        int64_t tasks = atomic_fetch_add(&group->balance, group->uncounted) + group->uncounted;
        group->uncounted = 0;
        group->awaits_report = tasks > 0;
    }
    tsan_acquire(&group->balance);
    return !group->awaits_report;
}

void tpool__progress_report(tpool_group_t *group)
{
    group->awaits_report = false;
    if (!tpool__progress_group_is_empty(group))
        return;
    tpool__waiter_wake_all(&group->watchers);
    tpool__waiter_wake_all(&group->helpers);
    if (group->is_abandoned) {
        group_unlink(group);
        free(group);
    }
}

void tpool__progress_give_up(tpool_t *pool, struct entry entry)
{
    pool->totals.taken_back++;
    atomic_fetch_add(&pool->done, 1);
    tpool__progress_notify(pool);
    if (entry.group != NULL && progress_count_down(entry.group))
        tpool__progress_report(entry.group);
}

void tpool__progress_drop(tpool_t *pool, struct entry entry)
{
    if (pool->options.drop != NULL) {
        int cancel_state;
        pthread_mutex_unlock(&pool->lock);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pool->options.drop(entry.task, pool->options.context);
        pthread_setcancelstate(cancel_state, &cancel_state);
        pthread_mutex_lock(&pool->lock);
    }
    tpool__progress_give_up(pool, entry);
}

int tpool_wait(tpool_t *pool, int64_t timeout_ms)
{
    int error = pool_check(pool);
    if (error != 0)
        return result_of(error);
    if (tpool__current_thread(pool) != NULL)
        return result_of(EDEADLK);

    struct waiter self;
    uint64_t deadline_ns = tpool__deadline_ns(timeout_ms);

    pthread_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->watchers, &self, link);
    pool->watcher_count++;
    while (await_notice(pool, &self, deadline_ns) && waiter_state(&self) != WAITER_WOKEN)
        continue;
    bool was_idle = waiter_state(&self) == WAITER_WOKEN;
    if (!was_idle)
        TAILQ_REMOVE(&pool->watchers, &self, link);
    pool->watcher_count--;
    tpool__waiter_wake_all(&pool->owner);
    pthread_mutex_unlock(&pool->lock);
    return result_of(was_idle ? 0 : ETIMEDOUT);
}
