/* The pool's side of the dispatcher: everything here but threads_start runs on a pool thread. */
#include "server/base/clock.h"
#include "server/exchange/site.h"
#include "server/work/dispatcher.h"

/* Relaxed: gauges order no other memory. */
static void count(stats_value *gauge, int change)
{
    atomic_fetch_add_explicit(gauge, (uint64_t)change, memory_order_relaxed);
}

static int on_thread_start(void *context)
{
    struct service *service = context;

    if (site_thread_start(service->site) != 0)
        return -1;
    count(&service->gauges->threads, 1);
    return 0;
}

static void on_thread_stop(void *context)
{
    struct service *service = context;

    count(&service->gauges->threads, -1);
    site_thread_stop(service->site);
}

tpool_t *threads_start(struct service *service, struct error *error)
{
    const struct config *config = service->config;
    tpool_options_t options = TPOOL_OPTIONS_INIT;

    options.threads = (int)config->threads;
    options.queue = (int)config->queue;
    options.when_full = config->block_when_full ? TPOOL_BLOCK : TPOOL_REJECT;
    options.min_threads = (int)config->min_threads;
    options.idle_ms = (int64_t)((config->thread_idle_ns + NS_PER_MS - 1) / NS_PER_MS);
    options.no_spin = 1;
    options.name = "tpoold-pool";
    options.thread_start = on_thread_start;
    options.thread_stop = on_thread_stop;
    options.context = service;

    tpool_t *pool = tpool_create(&options);
    if (pool == NULL) {
        error_set(error, "cannot start %u pool threads: %m", config->threads);
        site_thread_failure(service->site, error);
    }
    return pool;
}

void threads_run_job(void *arg)
{
    struct job *job = arg;
    struct dispatcher *dispatcher = job->dispatcher;
    struct stats_gauges *gauges = dispatcher->service->gauges;
    enum job_state waiting = JOB_WAITING;

    count(&gauges->started, 1);
    atomic_store_explicit(&job->started_ns, clock_now_ns(), memory_order_relaxed);
    bool wanted = atomic_compare_exchange_strong_explicit(
        &job->state, &waiting, JOB_RUNNING, memory_order_relaxed, memory_order_relaxed);
    if (wanted || job->crossing == CROSSING_STEP)
        job->type->run(job);
    atomic_store_explicit(&job->state, JOB_DONE, memory_order_relaxed);
    count(&gauges->finished, 1);
    mailbox_post(&dispatcher->mailbox, job);
}
