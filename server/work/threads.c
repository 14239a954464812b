#include "server/work/threads.h"

#include <errno.h>

#include "proto/compiler.h"
#include "server/base/clock.h"
#include "server/config/machine.h"

#define TASKS_PER_CALL 256

struct thread_clock {
    clockid_t id;
    LIST_ENTRY(thread_clock) link;
};

static _Thread_local struct thread_clock own_clock;

struct hook_call {
    uint64_t entered_ns;
    TAILQ_ENTRY(hook_call) link;
};

/* Relaxed: gauges order no other memory. */
static void add_to(stats_value *gauge, int change)
{
    atomic_fetch_add_explicit(gauge, (uint64_t)change, memory_order_relaxed);
}

static int on_thread_start(void *context)
{
    struct threads *threads = context;
    struct hook_call call;

    pthread_mutex_lock(&threads->lock);
    call.entered_ns = clock_now_ns();
    TAILQ_INSERT_TAIL(&threads->starting, &call, link);
    pthread_mutex_unlock(&threads->lock);

    add_to(&threads->gauges->starting, 1);
    int result = threads->hooks.start(threads->hooks.context);
    add_to(&threads->gauges->starting, -1);
    add_to(&threads->gauges->threads, result == 0);

    pthread_mutex_lock(&threads->lock);
    TAILQ_REMOVE(&threads->starting, &call, link);
    if (result == 0) {
        (void)pthread_getcpuclockid(pthread_self(), &own_clock.id);
        LIST_INSERT_HEAD(&threads->clocks, &own_clock, link);
    }
    pthread_mutex_unlock(&threads->lock);
    return result;
}

static void on_thread_stop(void *context)
{
    struct threads *threads = context;

    pthread_mutex_lock(&threads->lock);
    threads->retired_cpu_ns += clock_read_ns(own_clock.id);
    LIST_REMOVE(&own_clock, link);
    pthread_mutex_unlock(&threads->lock);

    add_to(&threads->gauges->threads, -1);
    threads->hooks.stop(threads->hooks.context);
}

static void on_thread_failed(int cause, void *context)
{
    struct threads *threads = context;
    struct error error;

    errno = cause;
    error_set(&error, "cannot start a pool thread: %m; the others do its work");
    machine_blame_stacks(cause, (unsigned)stats_get(&threads->gauges->max_threads), &error);
    report_limited(&threads->failure_limit, TPOOL_LOG_ERROR, "%s", error.text);
    atomic_store_explicit(&threads->has_failed, true, memory_order_relaxed);
    mailbox_wake(&threads->mailbox);
}

static int on_thread_idle(void *context)
{
    struct threads *threads = context;

    return tandem_follow(&threads->tandem);
}

int threads_start(struct threads *threads, const struct config *config, struct event_base *base)
{
    tpool_options_t options = TPOOL_OPTIONS_INIT;

    threads->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    TAILQ_INIT(&threads->starting);
    queue_init(&threads->queue, threads->gauges);
    if (mailbox_open(&threads->mailbox, base) != 0)
        return -1;

    /* A program's start does not wait for threads that it may never need. */
    options.threads = (int)(config->is_embedded ? config->min_threads : config->threads);
    options.queue = (int)config->queue;
    options.min_threads = (int)config->min_threads;
    options.idle_ms = (int64_t)((config->thread_idle_ns + NS_PER_MS - 1) / NS_PER_MS);
    options.name = "tpoold-pool";
    options.thread_start = on_thread_start;
    options.thread_stop = on_thread_stop;
    options.thread_failed = on_thread_failed;
    options.stay_awake = on_thread_idle;
    options.context = threads;
    threads->pool = tpool_create(&options);
    return threads->pool == NULL ? -1 : 0;
}

void threads_stop(struct threads *threads)
{
    if (threads->pool != NULL)
        tpool_destroy(threads->pool, 1);
    mailbox_close(&threads->mailbox);
    queue_destroy(&threads->queue);
    pthread_mutex_destroy(&threads->lock);
}

static NEVER_INLINE void post_and_keep(struct threads *threads, struct item *item)
{
    uint64_t longest_ns = item->keep_ns;

    queue_add_keeper(&threads->queue);
    mailbox_post(&threads->mailbox, item);
    queue_await_return(&threads->queue, longest_ns);
}

static void run_next_item(void *arg)
{
    struct threads *threads = arg;
    struct item *item = queue_take(&threads->queue);
    if (item == NULL)
        return;

    uint64_t started_ns = item_started_ns(item);
    item->type->run(item);
    item->run_ns = item->brief ? 0 : clock_now_ns() - started_ns;
    atomic_store_explicit(&item->has_returned, true, memory_order_relaxed);
    add_to(&threads->gauges->finished, 1);
    if (item->keep_ns == 0)
        mailbox_post(&threads->mailbox, item);
    else
        post_and_keep(threads, item);
}

size_t threads_add_tasks(struct threads *threads, size_t count, bool brief)
{
    tpool_task_t tasks[TASKS_PER_CALL];
    size_t offered = 0;
    size_t taken = 0;

    for (size_t i = 0; i < MIN(count, TASKS_PER_CALL); i++)
        tasks[i] = (tpool_task_t){run_next_item, threads};
    for (; count > 0 && taken == offered; count -= taken) {
        offered = MIN(count, TASKS_PER_CALL);
        taken = brief ? tpool_try_add_brief(threads->pool, tasks, offered)
                      : tpool_try_add_batch(threads->pool, tasks, offered);
    }
    if (count > 0)
        queue_return_tasks(&threads->queue, count);
    return count;
}

bool threads_have_failed(struct threads *threads)
{
    return atomic_load_explicit(&threads->has_failed, memory_order_relaxed) &&
           atomic_exchange_explicit(&threads->has_failed, false, memory_order_relaxed);
}

void threads_retry(struct threads *threads)
{
    (void)tpool_wait(threads->pool, 0);
}

/* The pool's own count of running tasks will not do: it includes a thread that has lost the CPU
 * to the next one, which it woke on the way to its task. */
bool threads_are_busy(const struct threads *threads)
{
    const struct stats_gauges *gauges = threads->gauges;
    uint64_t started = stats_get(&gauges->started);
    int64_t running = (int64_t)(started - stats_get(&gauges->finished));

    if (running < (int64_t)stats_get(&gauges->threads))
        return false;

    /* Unlike the gauges, the pool counts a thread that has yet to reach its hook. */
    tpool_stats_t pool;
    tpool_stats(threads->pool, &pool);
    return running + (int64_t)stats_get(&gauges->starting) >= (int64_t)pool.threads;
}

uint64_t threads_cpu_ns(struct threads *threads)
{
    const struct thread_clock *clock = NULL;

    pthread_mutex_lock(&threads->lock);
    uint64_t total_ns = threads->retired_cpu_ns;
    LIST_FOREACH (clock, &threads->clocks, link)
        total_ns += clock_read_ns(clock->id);
    pthread_mutex_unlock(&threads->lock);
    return total_ns;
}

size_t threads_count_starting(struct threads *threads, uint64_t since_ns, uint64_t *next_ns)
{
    const struct hook_call *call = NULL;
    size_t total = 0;

    pthread_mutex_lock(&threads->lock);
    TAILQ_FOREACH (call, &threads->starting, link) {
        if (call->entered_ns > since_ns)
            break;
        total++;
    }
    *next_ns = call == NULL ? 0 : call->entered_ns;
    pthread_mutex_unlock(&threads->lock);
    return total;
}
