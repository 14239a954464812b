/* Starts and stops a worker: its logs, modules and signals, around the loop that
 * server/worker/ assembles. The same under a master, alone, and inside a program. */
#ifndef SERVER_PROCESS_WORKER_PROCESS_H
#define SERVER_PROCESS_WORKER_PROCESS_H

#include <event2/event.h>

#include "server/base/report.h"
#include "server/process/generation.h"
#include "server/process/signals.h"
#include "server/worker/loop.h"

struct worker_process {
    /* The caller sets these, and zeros the rest. */
    struct generation *generation;
    struct stats *stats;
    struct stats_slot *slot;
    event_callback_fn on_signal; /* gets one of signals_handled; NULL leaves signals alone */
    void (*on_stuck)(void *context);
    int (*propose)(void *context, const struct change *change, struct error *error); /* or NULL */
    void *context;

    struct report_share log_share;
    struct app *app;
    bool app_started;
    struct loop *loop;
    struct event *signals[SIGNALS_COUNT];
};

/* Does all that can fail, so that only loop_run is left. The generation's sockets pass to the
 * loop. Call it once the process has its final user. Even after a failure, worker_process_stop
 * follows. */
int worker_process_start(struct worker_process *worker, struct error *error);

/* Joins the threads and runs the modules' stop hooks. No handler may be left running. */
void worker_process_stop(struct worker_process *worker);

/* After that: frees the app, and with it each tpoold_server_t. */
void worker_process_free(struct worker_process *worker);

/* Writes out the logs, and exits while handlers may still be running. */
_Noreturn void worker_process_abandon(struct worker_process *worker, int status);

#endif
