#include "pool/life.h"

#include "pool/run.h"
#include "pool/threads.h"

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
        tpool__threads_note_start_failure(pool, error);
    }
    if (--pool->starting == 0)
        tpool__waiter_wake_all(&pool->owner);
    pthread_mutex_unlock(&pool->lock);
    return error == 0;
}

/* A thread that its hook refused stays for the pause, so that its departure is the next try. */
static void await_retry(struct pool_thread *self)
{
    tpool_t *pool = self->pool;

    pthread_mutex_lock(&pool->lock);
    uint64_t retry_ns = atomic_load(&pool->retry_ns);
    bool is_wanted = retry_ns != NO_DEADLINE && pool->queue.added > 0; /* not at creation */
    tpool__waiter_sleep(&self->waiter, &pool->lock, is_wanted ? retry_ns : 0);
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
void *tpool__life_main(void *arg)
{
    tpool_t *pool = arg;
    struct pool_thread self = {.pool = pool, .has_token = true};

    tpool__set_current_thread(&self);
    if (pool->name[0] != '\0')
        pthread_setname_np(pthread_self(), pool->name);
    if (enlist(&self)) {
        tpool__run_tasks(&self);
        if (pool->options.thread_stop != NULL)
            pool->options.thread_stop(pool->options.context);
    } else {
        await_retry(&self);
    }
    tpool__set_current_thread(NULL);
    depart(pool);
    return NULL;
}
