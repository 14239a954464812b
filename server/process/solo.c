#include "server/process/solo.h"

#include <stdlib.h>
#include <string.h>

#include "server/base/report.h"
#include "server/process/systemd.h"
#include "server/process/worker.h"

struct solo {
    struct instance *instance;
    struct worker worker;
    int status;
};

static void report_last(struct solo *solo)
{
    logs_flush(&solo->worker.generation->logs);
    instance_report_totals(solo->instance);
}

static _Noreturn void abandon(struct solo *solo, int status)
{
    listeners_unlink(&solo->worker.generation->listeners, &(struct listeners){0});
    instance_remove_pidfile(solo->instance);
    report_last(solo);
    worker_abandon(&solo->worker, status);
}

static void on_signal(evutil_socket_t number, short events, void *context)
{
    struct solo *solo = context;

    (void)events;
    if (number == SIGUSR1) {
        logs_reopen(&solo->worker.generation->logs);
    } else if (number == SIGHUP) {
        report(WARN, "SIGHUP is ignored: a reload needs the master that --no-master leaves out");
    } else {
        report(INFO, "stopping on SIG%s", sigabbrev_np(number));
        systemd_notify("STOPPING=1");
        if (number == SIGINT)
            abandon(solo, EXIT_SUCCESS);
        loop_drain(solo->worker.loop, LOOP_STOP);
    }
}

static void on_stuck(void *context)
{
    struct solo *solo = context;

    report(ERROR, "stopping: a handler is stuck, and there is no master to replace this process");
    solo->status = EXIT_FAILURE;
    loop_drain(solo->worker.loop, LOOP_LEAVE);
}

int solo_run(struct instance *instance, struct generation *generation, struct error *error)
{
    const struct generation nothing = {0};
    struct solo solo = {.instance = instance};

    solo.worker = (struct worker){.generation = generation,
                                  .stats = instance->stats,
                                  .slot = stats_claim(instance->stats),
                                  .on_signal = on_signal,
                                  .on_stuck = on_stuck,
                                  .context = &solo};
    bool started = account_enter(&generation->account, error) == 0 &&
                   worker_start(&solo.worker, error) == 0 &&
                   generation_publish(generation, &nothing, error) == 0;
    if (started) {
        logs_flush(&generation->logs);
        instance_announce(instance);
        if (!loop_run(solo.worker.loop))
            abandon(&solo, EXIT_FAILURE);
    }

    worker_stop(&solo.worker);
    if (started)
        report_last(&solo);
    generation_discard(generation, &nothing);
    return started ? solo.status : -1;
}
