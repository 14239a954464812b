#include "pool/progress.h"

static bool must_wait_for_room(tpool_t *pool)
{
    return pool->phase == PHASE_OPEN && progress_room(pool, 1) == 0;
}

/* Each of the next two wakes whom it can, and returns the `done` at which to try again. */

/* Only the first adder is woken. It wakes the second as it leaves, and so on. */
static uint64_t notify_adders(tpool_t *pool)
{
    struct waiter *first = TAILQ_FIRST(&pool->adders);
    if (first == NULL || waiter_state(first) != WAITER_ASLEEP)
        return NOBODY_WAITS;
    if (must_wait_for_room(pool))
        return pool->queue.added - pool->max_threads - pool->max_waiting + 1;
    tpool__waiter_wake(first);
    return NOBODY_WAITS;
}

static uint64_t notify_watchers(tpool_t *pool)
{
    if (atomic_load(&pool->done) == pool->queue.added)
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

/* Returns with the lock held again; false if nobody woke this caller before the deadline. */
static bool await_notice(tpool_t *pool, struct waiter *self, uint64_t deadline_ns)
{
    waiter_set_state(self, WAITER_ASLEEP);
    tpool__progress_notify(pool);
    if (waiter_state(self) == WAITER_ASLEEP) {
        tpool__waiter_sleep(self, &pool->lock, deadline_ns);
        pthread_mutex_lock(&pool->lock);
    }
    return waiter_state(self) != WAITER_ASLEEP;
}

bool tpool__progress_await_room(tpool_t *pool, uint64_t deadline_ns)
{
    struct waiter self;

    TAILQ_INSERT_TAIL(&pool->adders, &self, link);
    pool->adder_count++;
    /* A newcomer may take the room first; this caller then keeps its place in the line. */
    while (await_notice(pool, &self, deadline_ns) && must_wait_for_room(pool))
        continue;
    TAILQ_REMOVE(&pool->adders, &self, link);
    pool->adder_count--;
    tpool__waiter_wake_all(&pool->owner);
    return !must_wait_for_room(pool);
}

int tpool_wait(tpool_t *pool, int64_t timeout_ms)
{
    if (pool == NULL)
        return result_of(EINVAL);
    if (tpool__current_thread(pool) != NULL)
        return result_of(EDEADLK);

    struct waiter self;
    uint64_t deadline_ns = tpool__deadline_ns(timeout_ms);

    pthread_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->watchers, &self, link);
    pool->watcher_count++;
    bool was_idle = await_notice(pool, &self, deadline_ns);
    if (!was_idle)
        TAILQ_REMOVE(&pool->watchers, &self, link);
    pool->watcher_count--;
    tpool__waiter_wake_all(&pool->owner);
    pthread_mutex_unlock(&pool->lock);
    return result_of(was_idle ? 0 : ETIMEDOUT);
}
