#include "server/process/single.h"

#include <event2/event_struct.h>
#include <stdlib.h>

#include "server/base/report.h"
#include "server/process/worker_process.h"
#include "server/stats/history.h"

struct single {
    struct instance *instance;
    struct worker_process worker;
    struct event sample_timer;
    int status;
};

static void report_last(struct single *single)
{
    logs_flush(&single->worker.generation->logs);
    instance_report_totals(single->instance);
}

static _Noreturn void abandon(struct single *single, int status)
{
    listeners_unlink(&single->worker.generation->listeners, &(struct listeners){0});
    instance_remove_pidfile(single->instance);
    report_last(single);
    worker_process_abandon(&single->worker, status);
}

static void on_signal(evutil_socket_t number, short events, void *context)
{
    struct single *single = context;

    (void)events;
    if (number == SIGUSR1) {
        logs_reopen(&single->worker.generation->logs);
    } else if (number == SIGHUP && !terminal_has_closed(&single->instance->terminal)) {
        report(TPOOL_LOG_WARN,
               "SIGHUP is ignored: a reload needs the master that --no-master leaves out");
    } else {
        instance_announce_stop(single->instance, number);
        if (number == SIGINT)
            abandon(single, EXIT_SUCCESS);
        loop_drain(single->worker.loop, LOOP_STOP);
    }
}

static void on_stuck(void *context)
{
    struct single *single = context;

    report(TPOOL_LOG_ERROR,
           "stopping: a handler is stuck, and there is no master to replace this process");
    single->status = EXIT_FAILURE;
    loop_drain(single->worker.loop, LOOP_LEAVE);
}

static void on_sample_timer(evutil_socket_t fd, short events, void *context)
{
    struct single *single = context;
    struct stats *stats = single->instance->stats;
    struct timeval wait = clock_timeval(history_advance(stats, history_now_ns(stats)));

    (void)fd;
    (void)events;
    if (evtimer_add(&single->sample_timer, &wait) != 0)
        report(TPOOL_LOG_WARN, "/history ends here: out of memory");
}

static void serve(struct single *single)
{
    evtimer_assign(&single->sample_timer, loop_base(single->worker.loop), on_sample_timer, single);
    event_active(&single->sample_timer, EV_TIMEOUT, 0);
    if (!loop_run(single->worker.loop))
        abandon(single, EXIT_FAILURE);
    evtimer_del(&single->sample_timer);
}

int single_run(struct instance *instance, struct generation *generation, struct error *error)
{
    const struct generation nothing = {0};
    struct single single = {.instance = instance};

    history_begin(instance->stats);
    single.worker = (struct worker_process){.generation = generation,
                                            .stats = instance->stats,
                                            .slot = stats_claim(instance->stats),
                                            .on_signal = on_signal,
                                            .on_stuck = on_stuck,
                                            .context = &single};
    bool started = account_enter(&generation->account, error) == 0 &&
                   worker_process_start(&single.worker, error) == 0 &&
                   generation_publish(generation, &nothing, error) == 0;
    if (started) {
        logs_flush(&generation->logs);
        instance_announce(instance);
        serve(&single);
    }

    worker_process_stop(&single.worker);
    if (started)
        report_last(&single);
    generation_discard(generation, &nothing);
    return started ? single.status : -1;
}
