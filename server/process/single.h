/* A server with no master: one worker, which nothing can replace. --no-master, tpoold_start and
 * tpoold_test.h are all this, and differ in which thread runs its loop. The thread that calls any
 * of these reports to the generation's log. */
#ifndef SERVER_PROCESS_SINGLE_H
#define SERVER_PROCESS_SINGLE_H

#include "server/process/instance.h"
#include "server/process/worker_process.h"
#include "server/work/alarm.h"

struct single {
    /* The caller sets this, and the worker's generation and callbacks, and zeros the rest. */
    struct instance *instance;

    struct worker_process worker;
    struct alarm sample_alarm;
    bool is_published;
};

/* Does all that can fail, so that only running the worker's loop is left. Even after a failure, the
 * last two follow. */
int single_start(struct single *single, struct error *error);

/* As generation_publish. */
int single_publish(struct single *single, struct error *error);

/* Joins the threads, runs the stop hooks, and closes the logs. No handler may be left running. */
void single_stop(struct single *single);

/* Frees the worker and the generation. */
void single_free(struct single *single);

/* --no-master: all of that on the calling thread, until a signal. Takes `generation`. Returns the
 * exit status, or -1 if it could not start. If it has to leave handlers running, it exits instead.
 */
int single_run(struct instance *instance, struct generation *generation, struct error *error);

#endif
