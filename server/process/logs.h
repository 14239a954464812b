/* The main log and the access log of one configuration. The master opens them, and never waits
 * for them; a worker inherits them, and gives each a writing thread. */
#ifndef SERVER_PROCESS_LOGS_H
#define SERVER_PROCESS_LOGS_H

#include <log.h>

#include "server/config/config.h"

enum log_role {
    LOGS_MAIN,
    LOGS_ACCESS,
    LOGS_MASTER, /* the main log again, so that no worker inherits the master's count of drops */
    LOGS_COUNT
};

/* Starts as zeros. The access log is its own log_t even when it shares the main log's file, so
 * that it has its own level, and a flood of requests cannot crowd out an error. */
struct logs {
    log_t *log[LOGS_COUNT];       /* NULL: off */
    const char *path[LOGS_COUNT]; /* the config's; NULL if it is not a file */
    log_spool_t
        *access_spool;     /* in a forked worker, so that the master can rescue its last lines */
    struct log_hook *hook; /* NULL unless lines go to one */
};

/* /dev/stdout and /dev/stderr stand for the streams that the process has. Even after a failure,
 * the caller closes them. */
int logs_open(struct logs *logs, const struct config *config, struct error *error);

/* The one that the process which opened them reports to. */
log_t *logs_own(const struct logs *logs);

int logs_start_writers(struct logs *logs, const struct config *config, struct error *error);

/* Opens the files again by name. A failure is logged, and leaves that file as it was. */
void logs_reopen(struct logs *logs);

/* If that log goes to a file, makes it go to `fd`'s file instead. `fd` stays the caller's. */
void logs_redirect(struct logs *logs, enum log_role role, int fd);

/* Gives the writers a moment to catch up. Other threads may still be logging. */
void logs_flush(struct logs *logs);

/* In a new worker: reports to the main log from now on, and closes the master's. */
void logs_enter_worker(struct logs *logs, log_spool_t *access_spool);

/* Waits for the hook's last call, if there is a hook. Lines that would go to it later are lost. */
void logs_end_hook(struct logs *logs);

/* It may be called again. */
void logs_close(struct logs *logs);

/* ---- log_hook.c: a thread that gives lines to the `log` hook of tpoold_start's module ---- */

/* `config` must outlive it. NULL with errno on failure. */
struct log_hook *log_hook_start(const struct config *config);

/* As log_open, for a log whose lines go there. */
log_t *log_hook_open_log(const struct log_hook *hook, int flags);

/* Whether the calling thread is in the hook of the server that has this config. */
bool log_hook_is_caller(const struct config *config);

/* Waits for the lines that those logs have written, and frees it. Takes NULL too. */
void log_hook_stop(struct log_hook *hook);

#endif
