/* One worker process, as the master sees it. */
#ifndef SERVER_PROCESS_CHILD_H
#define SERVER_PROCESS_CHILD_H

#include <sys/queue.h>

#include "server/process/channel.h"
#include "server/process/generation.h"
#include "server/stats/stats.h"

#define CHILD_NO_DEADLINE UINT64_MAX

enum child_state {
    CHILD_STARTING,
    CHILD_READY, /* and waiting for the rest of its set */
    CHILD_SERVING,
    CHILD_DRAINING, /* shut down after it served */
    CHILD_EXITING,  /* shut down before that, so its end is of no interest */
};

struct child {
    LIST_ENTRY(child) link;
    pid_t pid;
    int channel; /* -1 once the worker has closed its end */
    struct stats_slot *slot;
    log_spool_t *access_spool; /* NULL without an access log */
    enum child_state state;
    uint64_t since_ns;    /* when it began to serve */
    uint64_t deadline_ns; /* when to kill it */
    uint64_t asked_ns;    /* when it asked to be replaced; 0 if it has not */
    struct error cause;   /* why it is ending, if that is known before its status */

    /* Of live changes. */
    uint64_t sent_version;
    uint64_t adopted_version;
    uint64_t awaited_version; /* that holds its last proposal; 0 once that is settled */
    uint64_t proposals;
    bool has_lost_proposal; /* so that counting them can settle no more */

    unsigned set_number;
    struct member *member; /* NULL once shut down */
};

/* All the master's workers, of every generation. */
struct children {
    LIST_HEAD(, child) list;
    struct stats *stats;

    /* Runs first in a new worker, to close whatever the master holds besides `kept`. */
    void (*after_fork)(void *context, struct generation *kept);
    void *context;
};

/* Forks a worker, and adds it to `children`. NULL on failure. */
struct child *child_spawn(struct children *children, struct generation *generation,
                          struct error *error);

/* Tells a ready worker to serve. */
void child_serve(struct child *child);

/* `command` is MESSAGE_RETIRE or MESSAGE_STOP; `config` is the worker's own. */
void child_shut_down(struct child *child, enum message_kind command, const struct config *config);

/* Ends it with no drain. */
void child_interrupt(struct child *child);

void child_kill_if_late(struct child *child, uint64_t now_ns);

/* Gives it those of `logs` that are files. */
void child_send_logs(const struct child *child, const struct logs *logs);

/* Fills in child->cause from a status of waitpid, unless it holds a better reason. */
void child_explain(struct child *child, int status);

/* Once it has been reaped: writes the access log's lines that it had not. */
void child_rescue_log(struct child *child, const struct logs *logs);

/* After that. */
void child_free(struct children *children, struct child *child);

/* ---- forked.c: the worker's side of the fork ---- */

struct forked_options {
    struct generation *generation;
    struct stats *stats;
    struct stats_slot *slot;
    pid_t master;
    int channel;
};

/* Exits with 0 if it finished all that it accepted. */
_Noreturn void forked_run(const struct forked_options *options);

#endif
