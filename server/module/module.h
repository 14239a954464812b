/* A worker's handler modules, each of which knows itself as a tpoold_server_t, and their hooks. */
#ifndef SERVER_MODULE_MODULE_H
#define SERVER_MODULE_MODULE_H

#include <pthread.h>
#include <stdatomic.h>
#include <tpoold.h>

#include "server/base/error.h"
#include "server/base/report.h"
#include "server/module/topics.h"
#include "server/work/route_limit.h"

struct config;
struct stats;
struct stats_gauges;
struct worker_process;

#define MODULES_MISTAKE_LIMITS 256

struct tpoold_server {
    struct modules *all;
    const char *file;
    tpoold_module_t declared;   /* as this server lays it out */
    tpoold_route_t *routes;     /* likewise */
    struct route_limit *limits; /* for each of them */
    pthread_key_t thread_state;
    atomic_bool ready;
};

struct modules {
    /* Fixed once they have started. */
    const struct config *config;
    struct stats *stats;
    struct topics *topics;
    struct worker_process *worker;     /* that runs them */
    const struct stats_gauges *gauges; /* its own */
    tpoold_server_t *items;            /* in the order of --handler */
    size_t count;
    bool screens; /* one has a `before` hook */

    /* Any thread's. */
    atomic_bool *setting_was_read; /* for each --set */
    struct report_limit mistakes[MODULES_MISTAKE_LIMITS];
    struct report_limit bad_types; /* from format_error */
    struct report_limit metric_failures;
    struct report_limit thread_failures;
    pthread_mutex_t lock; /* over the next field */
    struct error thread_failure;
};

/* ---- Loading: it runs no hook, but a module's constructors do run ---- */

/* Makes room for the config's modules; false if there is no memory. modules_close follows either
 * way. `config` and `stats` must last until then, and `stats` may be NULL if they will not start.
 */
bool modules_open(struct modules *modules, const struct config *config, struct stats *stats);
void modules_close(struct modules *modules);

/* Adds `file`: from its copy at `descriptor`, unless that is -1. The code stays until the process
 * ends, as it may have started threads of its own. NULL, with an error that names the file. */
tpoold_server_t *modules_load(struct modules *modules, const char *file, int descriptor,
                              struct error *error);

/* The same for the config's `linked_module`, which goes by the program's name. */
tpoold_server_t *modules_add_linked(struct modules *modules, struct error *error);

/* The one that serves --tcp. An error, and NULL, if there is none or more than one. */
tpoold_server_t *modules_find_tcp(const struct modules *modules, struct error *error);

/* ---- Hooks: a start that fails has stopped what it started ---- */

/* Before the pool starts, and after it ends. `topics` must outlive the modules. */
int modules_start(struct modules *modules, struct topics *topics, struct error *error);
void modules_stop(struct modules *modules);

/* For the calling pool thread. A failure (-1) has been logged. */
int modules_thread_start(struct modules *modules);
void modules_thread_stop(struct modules *modules);

/* If a thread hook has failed, sets `error` to the first such cause, and returns true. */
bool modules_thread_failure(struct modules *modules, struct error *error);

/* Warns of each --set that none of them has read so far. There must be a module. */
void modules_report_unread_settings(const struct modules *modules);

/* What tpoold_draining says. Any thread may ask. */
bool modules_are_draining(const struct modules *modules);

/* False while one reports that it is not. Any thread may ask. */
bool modules_are_ready(const struct modules *modules);

#endif
