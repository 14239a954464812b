/* A pool's life: creation, resizing, statistics and the end. */
#include "pool/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pool/life.h"
#include "pool/progress.h"
#include "pool/system.h"
#include "pool/threads.h"

/* Where the first release's options ended. No caller's struct is shorter. */
#define OPTIONS_SIZE_MIN (offsetof(tpool_options_t, context) + sizeof(void *))

/* A caller built for a later release has more fields; that is fine if it has left them zero. */
static bool copy_options(tpool_options_t *to, const tpool_options_t *from)
{
    if (from == NULL || from->size < OPTIONS_SIZE_MIN)
        return false;
    for (size_t i = sizeof(*to); i < from->size; i++) {
        if (((const unsigned char *)from)[i] != 0)
            return false;
    }
    memcpy(to, from, from->size < sizeof(*to) ? from->size : sizeof(*to));
    return true;
}

static bool resolve_options(tpool_options_t *options)
{
    if (options->threads == 0)
        options->threads = tpool__system_usable_cpus();
    if (options->min_threads == 0)
        options->min_threads = 1;
    return options->min_threads > 0 && options->min_threads <= options->threads &&
           options->queue >= 0 && options->idle_ms >= 0 &&
           (options->when_full == TPOOL_BLOCK || options->when_full == TPOOL_REJECT);
}

static tpool_t *pool_new(const tpool_options_t *options)
{
    tpool_t *pool = aligned_alloc(alignof(tpool_t), sizeof(*pool));
    if (pool == NULL)
        return NULL;

    *pool = (tpool_t){
        .notify_at = NOBODY_WAITS,
        .brief_from = NONE_BRIEF,
        .retry_ns = NO_DEADLINE,
        .options = *options,
        .thread_main = tpool__life_main,
        .forks = tpool__system_forks,
        .may_spin =
            !options->no_spin && options->stay_awake == NULL && tpool__system_usable_cpus() > 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .max_threads = (size_t)options->threads,
        .max_waiting = (size_t)options->queue,
        .sleepers = TAILQ_HEAD_INITIALIZER(pool->sleepers),
        .adders = TAILQ_HEAD_INITIALIZER(pool->adders),
        .watchers = TAILQ_HEAD_INITIALIZER(pool->watchers),
        .owner = TAILQ_HEAD_INITIALIZER(pool->owner),
    };
    if (options->name != NULL)
        (void)snprintf(pool->name, sizeof(pool->name), "%s", options->name);
    if (!tpool__queue_init(&pool->queue, pool->max_threads + pool->max_waiting)) {
        free(pool);
        return NULL;
    }
    return pool;
}

/* With the lock: sleeps until a thread or a blocked caller has come or gone. */
static void await_change(tpool_t *pool)
{
    tpool__threads_sleep_in(pool, &pool->owner, NO_DEADLINE);
}

static int start_all_threads(tpool_t *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->alive < pool->max_threads && tpool__threads_start_one(pool))
        continue;
    while (pool->starting > 0)
        await_change(pool);
    int error = pool->start_error;
    pthread_mutex_unlock(&pool->lock);
    return error;
}

tpool_t *tpool_create(const tpool_options_t *options)
{
    tpool_options_t resolved = TPOOL_OPTIONS_INIT;
    if (!copy_options(&resolved, options) || !resolve_options(&resolved))
        return null_because(EINVAL);

    tpool_t *pool = tpool__system_count_forks() == 0 ? pool_new(&resolved) : NULL;
    if (pool == NULL)
        return null_because(ENOMEM);

    int error = start_all_threads(pool);
    if (error != 0) {
        tpool_destroy(pool, 0);
        return null_because(error);
    }
    return pool;
}

tpool_t *tpool_init(int num_worker_threads, int max_queue_size, int do_not_block_when_full)
{
    tpool_options_t options = TPOOL_OPTIONS_INIT;
    options.threads = num_worker_threads;
    options.queue = max_queue_size;
    options.when_full = do_not_block_when_full ? TPOOL_REJECT : TPOOL_BLOCK;
    return num_worker_threads > 0 ? tpool_create(&options) : null_because(EINVAL);
}

int tpool_resize(tpool_t *pool, int threads, int queue)
{
    int error = threads >= 1 && queue >= 0 ? pool_check(pool) : EINVAL;
    if (error != 0)
        return result_of(error);

    pthread_mutex_lock(&pool->lock);
    bool is_open = pool->phase == PHASE_OPEN;
    if (is_open) {
        pool->max_threads = (size_t)threads;
        pool->max_waiting = (size_t)queue;
        tpool__threads_note_surplus(pool);
        if (pool->ready > pool->max_threads)
            tpool__waiter_wake_all(&pool->sleepers);
        tpool__progress_notify(pool);
    }
    tpool__threads_summon_and_unlock(pool);
    return result_of(is_open ? 0 : ESHUTDOWN);
}

int tpool_stats(tpool_t *pool, tpool_stats_t *stats)
{
    int error = stats != NULL ? pool_check(pool) : EINVAL;
    if (error != 0)
        return result_of(error);

    pthread_mutex_lock(&pool->lock);
    uint64_t done;
    uint64_t waiting;
    do { /* until the two are from the same instant */
        done = progress_done(pool);
        waiting = queue_waiting(&pool->queue);
    } while (done != atomic_load(&pool->done));

    *stats = (tpool_stats_t){
        .threads = pool->ready + pool->starting,
        .running = (size_t)(pool->queue.added - waiting - done),
        .waiting = (size_t)waiting,
        .blocked = pool->adder_count,
        .max_threads = pool->max_threads,
        .queue = pool->max_waiting,
        .accepted = pool->queue.added - pool->totals.renumbered + pool->totals.ran_inline,
        .completed =
            done - pool->totals.renumbered - pool->totals.taken_back + pool->totals.ran_inline,
        .rejected = pool->totals.rejected,
        .taken_back = pool->totals.taken_back,
        .threads_started = pool->totals.started,
        .threads_retired = pool->totals.retired,
        .start_failures = pool->totals.start_failures,
    };
    pthread_mutex_unlock(&pool->lock);
    return 0;
}

int tpool_shutdown(tpool_t *pool)
{
    int error = pool_check(pool);
    if (error != 0)
        return result_of(error);

    pthread_mutex_lock(&pool->lock);
    if (pool->phase == PHASE_OPEN)
        pool->phase = PHASE_SHUT_DOWN;
    tpool__progress_notify(pool);
    pthread_mutex_unlock(&pool->lock);
    return 0;
}

/* Ends adding and, unless `finish`, claims every waiting task in one step, so that none starts
 * while the others are being dropped. */
static void begin_destroy(tpool_t *pool, bool finish)
{
    struct queue *queue = &pool->queue;

    pthread_mutex_lock(&pool->lock);
    uint64_t number = finish ? queue->added : tpool__queue_take_all(queue);
    pool->phase = PHASE_DESTROYING;
    tpool__progress_notify(pool);
    tpool__waiter_wake_all(&pool->sleepers);
    for (; number < queue->added; number++) {
        struct entry entry = queue_read(queue, number);
        if (!is_hole(entry))
            tpool__progress_drop(pool, entry);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void await_everyone(tpool_t *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->alive > 0 || pool->adder_count > 0 || pool->watcher_count > 0 ||
           pool->reporter_count > 0)
        await_change(pool);
    pthread_mutex_unlock(&pool->lock);
    if (pool->has_unjoined)
        pthread_join(pool->unjoined, NULL);
}

int tpool_destroy(tpool_t *pool, int finish)
{
    int error = pool_check(pool);
    if (error != 0)
        return result_of(error);
    if (tpool__current_thread(pool) != NULL)
        return result_of(EDEADLK);

    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    /* Dropping comes before joining, as a running task may be waiting to hear of a dropped one. */
    begin_destroy(pool, finish != 0);
    await_everyone(pool);

    for (tpool_group_t *group; (group = LIST_FIRST(&pool->groups)) != NULL;) {
        group_unlink(group);
        group->pool = NULL;
    }
    pthread_mutex_destroy(&pool->lock);
    tpool__queue_free(&pool->queue);
    free(pool);
    pthread_setcancelstate(cancel_state, &cancel_state);
    return 0;
}
