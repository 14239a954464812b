#include "server/process/single.h"

#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/report.h"
#include "server/stats/history.h"

static const struct generation nothing;

static void on_sample_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct stats *stats = CONTAINER_OF(alarm, struct single, sample_alarm)->instance->stats;
    uint64_t wait_ns = history_advance(stats, history_now_ns(stats));

    (void)now_ns;
    alarm_set(alarm, clock_now_ns() + wait_ns);
}

int single_start(struct single *single, struct error *error)
{
    struct worker_process *worker = &single->worker;

    worker->stats = single->instance->stats;
    worker->slot = stats_claim(worker->stats);
    if (worker_process_start(worker, error) != 0)
        return -1;
    alarm_open(&single->sample_alarm, loop_alarms(worker->loop), on_sample_alarm);
    alarm_set(&single->sample_alarm, 0);
    return 0;
}

int single_publish(struct single *single, struct error *error)
{
    single->is_published = generation_publish(single->worker.generation, &nothing, error) == 0;
    return single->is_published ? 0 : -1;
}

static void report_totals(struct single *single)
{
    logs_flush(&single->worker.generation->logs);
    instance_report_totals(single->instance);
}

void single_stop(struct single *single)
{
    alarm_cancel(&single->sample_alarm);
    worker_process_stop(&single->worker);
    if (single->is_published)
        report_totals(single);
    logs_close(&single->worker.generation->logs);
}

void single_free(struct single *single)
{
    worker_process_free(&single->worker);
    generation_discard(single->worker.generation, &nothing);
}

/* ---- --no-master: the process is the server's own ---- */

struct owner {
    struct single single;
    int status;
};

static _Noreturn void abandon(struct single *single, int status)
{
    listeners_unlink(&single->worker.generation->listeners, &nothing.listeners);
    instance_remove_pidfile(single->instance);
    report_totals(single);
    worker_process_abandon(&single->worker, status);
}

static void on_signal(evutil_socket_t number, short events, void *context)
{
    struct single *single = &((struct owner *)context)->single;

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
    struct owner *owner = context;

    report(TPOOL_LOG_ERROR,
           "stopping: a handler is stuck, and there is no master to replace this process");
    owner->status = EXIT_FAILURE;
    loop_drain(owner->single.worker.loop, LOOP_LEAVE);
}

int single_run(struct instance *instance, struct generation *generation, struct error *error)
{
    struct owner owner = {.single.instance = instance};
    struct single *single = &owner.single;

    single->worker = (struct worker_process){
        .generation = generation, .on_signal = on_signal, .on_stuck = on_stuck, .context = &owner};
    if (account_enter(&generation->account, error) != 0 || single_start(single, error) != 0 ||
        single_publish(single, error) != 0) {
        owner.status = -1;
    } else {
        logs_flush(&generation->logs);
        instance_announce(instance);
        if (!loop_run(single->worker.loop))
            abandon(single, EXIT_FAILURE);
    }
    single_stop(single);
    single_free(single);
    return owner.status;
}
