#include "pool/threads.h"

#include "pool/system.h"

/* Without a pause, threads that fail their start hook would summon each other for ever. */
enum {
    START_RETRY_MS = 20
};

static _Thread_local struct pool_thread *current_thread;

struct pool_thread *tpool__current_thread(const tpool_t *pool)
{
    return current_thread != NULL && current_thread->pool == pool ? current_thread : NULL;
}

void tpool__set_current_thread(struct pool_thread *self)
{
    current_thread = self;
}

void tpool__threads_note_surplus(tpool_t *pool)
{
    atomic_store(&pool->has_surplus, pool->ready > pool->max_threads);
}

/* The pool has no thread to spare for a timer, so the callers that wait on it keep the time. */
static void rouse_callers(tpool_t *pool)
{
    tpool__waiter_rouse_all(&pool->adders);
    tpool__waiter_rouse_all(&pool->watchers);
    tpool__waiter_rouse_all(&pool->owner);
    for (tpool_group_t *group = LIST_FIRST(&pool->groups); group; group = LIST_NEXT(group, link)) {
        tpool__waiter_rouse_all(&group->watchers);
        tpool__waiter_rouse_all(&group->helpers);
    }
}

void tpool__threads_note_start_failure(tpool_t *pool, int error)
{
    pool->start_error = error;
    pool->totals.start_failures++;
    atomic_store(&pool->retry_ns, tpool__deadline_ns(START_RETRY_MS));
    rouse_callers(pool);
}

bool tpool__threads_start_one(tpool_t *pool)
{
    pthread_t thread;
    int error =
        tpool__system_start_thread(&thread, pool->options.stack_size, pool->thread_main, pool);
    if (error != 0) {
        tpool__threads_note_start_failure(pool, error);
        return false;
    }
    pool->starting++;
    pool->alive++;
    return true;
}

/* Each thread that is still starting will take a task, so only the tasks beyond those count. */
static bool should_grow(tpool_t *pool)
{
    return queue_waiting(&pool->queue) > pool->starting &&
           atomic_load(&pool->retry_ns) == NO_DEADLINE;
}

/* With the lock, which it releases for the hook. A destroy waits for it. */
static void report_start_failure(tpool_t *pool)
{
    int error = pool->start_error;
    int cancel_state;

    pool->reporter_count++;
    pthread_mutex_unlock(&pool->lock);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pool->options.thread_failed(error, pool->options.context);
    pthread_setcancelstate(cancel_state, &cancel_state);
    pthread_mutex_lock(&pool->lock);
    pool->reporter_count--;
    tpool__waiter_wake_all(&pool->owner);
}

/* Returns the sleeper to nudge, if there is one. */
static struct waiter *summon(tpool_t *pool)
{
    struct waiter *sleeper = TAILQ_FIRST(&pool->sleepers);
    if (sleeper == NULL && pool->alive >= pool->max_threads)
        return NULL;
    if (atomic_load(&pool->searching) || queue_waiting(&pool->queue) == 0)
        return NULL;
    if ((sleeper == NULL && !should_grow(pool)) || atomic_exchange(&pool->searching, true))
        return NULL;

    if (sleeper != NULL) {
        TAILQ_REMOVE(&pool->sleepers, sleeper, link);
        waiter_set_state(sleeper, WAITER_SUMMONED);
    } else if (!tpool__threads_start_one(pool)) {
        /* Nobody sleeps, so every thread there is will come back to the queue by itself. */
        atomic_store(&pool->searching, false);
        if (pool->options.thread_failed != NULL)
            report_start_failure(pool);
    }
    return sleeper;
}

void tpool__threads_summon_and_unlock(tpool_t *pool)
{
    if (threads_retry_is_due(pool))
        atomic_store(&pool->retry_ns, NO_DEADLINE);
    struct waiter *sleeper = summon(pool);
    pthread_mutex_unlock(&pool->lock);
    if (sleeper != NULL)
        tpool__waiter_nudge(sleeper);
}

void tpool__threads_sleep_and_retry(tpool_t *pool, struct waiter *caller, uint64_t deadline_ns)
{
    uint64_t retry_ns = atomic_load(&pool->retry_ns);
    tpool__waiter_sleep(caller, &pool->lock, retry_ns < deadline_ns ? retry_ns : deadline_ns);
    pthread_mutex_lock(&pool->lock);
    if (threads_retry_is_due(pool)) {
        tpool__threads_summon_and_unlock(pool);
        pthread_mutex_lock(&pool->lock);
    }
}

void tpool__threads_sleep_in(tpool_t *pool, struct waiter_list *list, uint64_t deadline_ns)
{
    struct waiter self;
    TAILQ_INSERT_TAIL(list, &self, link);
    tpool__threads_sleep_and_retry(pool, &self, deadline_ns);
    if (waiter_state(&self) != WAITER_WOKEN)
        TAILQ_REMOVE(list, &self, link);
}
