#include "pool/threads.h"

#include "pool/run.h"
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

void tpool__threads_note_surplus(tpool_t *pool)
{
    atomic_store(&pool->has_surplus, pool->ready > pool->max_threads);
}

static void note_start_failure(tpool_t *pool, int error)
{
    pool->start_error = error;
    pool->no_start_before_ns = tpool__deadline_ns(START_RETRY_MS);
    pool->totals.start_failures++;
}

static int run_start_hook(const tpool_options_t *options)
{
    errno = 0;
    if (options->thread_start == NULL || options->thread_start(options->context) == 0)
        return 0;
    return errno != 0 ? errno : ECANCELED;
}

static bool enlist(struct pool_thread *self)
{
    tpool_t *pool = self->pool;

    /* The hook may be slow, and must not hold up the wake-ups of other threads. */
    tpool__run_pass_token(self);
    int error = run_start_hook(&pool->options);

    pthread_mutex_lock(&pool->lock);
    if (error == 0) {
        pool->ready++;
        pool->totals.started++;
        tpool__threads_note_surplus(pool);
    } else {
        note_start_failure(pool, error);
    }
    if (--pool->starting == 0)
        tpool__waiter_wake_all(&pool->owner);
    pthread_mutex_unlock(&pool->lock);
    return error == 0;
}

/* The pool outlives this call: its destroyer joins the last thread, which joins the others. */
static void depart(tpool_t *pool)
{
    pthread_mutex_lock(&pool->lock);
    bool has_previous = pool->has_unjoined;
    pthread_t previous = pool->unjoined;
    pool->has_unjoined = true;
    pool->unjoined = pthread_self();
    if (--pool->alive == 0)
        tpool__waiter_wake_all(&pool->owner);
    /* Work may have come while this thread still counted against the maximum. */
    tpool__threads_summon_and_unlock(pool);

    if (has_previous)
        pthread_join(previous, NULL);
}

/* The first threads were handed no token, but to pass one on is harmless before the first add. */
static void *thread_main(void *arg)
{
    tpool_t *pool = arg;
    struct pool_thread self = {.pool = pool, .has_token = true};

    current_thread = &self;
    if (pool->name[0] != '\0')
        pthread_setname_np(pthread_self(), pool->name);
    if (enlist(&self)) {
        tpool__run_tasks(&self);
        if (pool->options.thread_stop != NULL)
            pool->options.thread_stop(pool->options.context);
    }
    current_thread = NULL;
    depart(pool);
    return NULL;
}

bool tpool__threads_start_one(tpool_t *pool)
{
    pthread_t thread;
    int error = tpool__system_start_thread(&thread, pool->options.stack_size, thread_main, pool);
    if (error != 0) {
        note_start_failure(pool, error);
        return false;
    }
    pool->starting++;
    pool->alive++;
    return true;
}

/* Each thread that is still starting will take a task, so only the tasks beyond those count. */
static bool should_grow(tpool_t *pool)
{
    return queue_length(&pool->queue) > pool->starting &&
           tpool__now_ns() >= pool->no_start_before_ns;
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
    if (atomic_load(&pool->searching) || queue_length(&pool->queue) == 0)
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
    struct waiter *sleeper = summon(pool);
    pthread_mutex_unlock(&pool->lock);
    if (sleeper != NULL)
        tpool__waiter_nudge(sleeper);
}
