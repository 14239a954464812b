/* --no-master: the one process is the worker, so nothing can replace it. */
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/report.h"
#include "server/process/instance.h"
#include "server/process/worker_process.h"
#include "server/stats/history.h"
#include "server/work/alarm.h"

struct single {
    struct instance *instance;
    struct worker_process worker;
    struct alarm sample_alarm;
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

static void on_sample_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct stats *stats = CONTAINER_OF(alarm, struct single, sample_alarm)->instance->stats;
    uint64_t wait_ns = history_advance(stats, history_now_ns(stats));

    (void)now_ns;
    alarm_set(alarm, clock_now_ns() + wait_ns);
}

static void serve(struct single *single)
{
    alarm_open(&single->sample_alarm, loop_alarms(single->worker.loop), on_sample_alarm);
    alarm_set(&single->sample_alarm, 0);
    if (!loop_run(single->worker.loop))
        abandon(single, EXIT_FAILURE);
    alarm_cancel(&single->sample_alarm);
}

int single_run(struct instance *instance, struct generation *generation, struct error *error)
{
    const struct generation nothing = {0};
    struct single single = {.instance = instance};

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
