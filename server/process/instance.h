/* What lasts from start-up to exit, whatever is reloaded, with or without a master. */
#ifndef SERVER_PROCESS_INSTANCE_H
#define SERVER_PROCESS_INSTANCE_H

#include "server/process/generation.h"
#include "server/process/terminal.h"

struct instance {
    int argc;
    char *const *argv;
    struct stats *stats;
    struct terminal terminal;
    char *pidfile; /* NULL: none */
    int pidfile_fd;
    int starter; /* the channel to the command that waits for a daemon; else -1 */
};

/* Tells whoever waits for the start, or for a reload, that it is over. */
void instance_announce(struct instance *instance);

/* Tells the log, the history and systemd that a stop has begun. */
void instance_announce_stop(const struct instance *instance, int signal_number);

/* Logs the last line. */
void instance_report_totals(const struct instance *instance);

void instance_remove_pidfile(struct instance *instance);

/* In a new worker: closes the descriptors that are the master's alone. */
void instance_leave(struct instance *instance);

#endif
