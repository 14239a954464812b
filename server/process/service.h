/* What lasts from start-up to exit, whatever is reloaded, with or without a master. */
#ifndef SERVER_PROCESS_SERVICE_H
#define SERVER_PROCESS_SERVICE_H

#include "server/process/generation.h"

struct service {
    int argc;
    char *const *argv;
    struct stats *stats;
    char *pidfile; /* NULL: none */
    int pidfile_fd;
    int starter; /* the channel to the command that waits for a daemon; else -1 */
};

/* Serves until told to stop, and takes `config`. Returns the exit status; or -1 if the server
 * could not start, for the caller to print why. With --daemon it returns in two processes. */
int service_run(struct config *config, int argc, char *const *argv, struct error *error);

/* Tells whoever waits for the start, or for a reload, that it is over. */
void service_announce(struct service *service);

/* Logs the last line. */
void service_report_totals(const struct service *service);

void service_remove_pidfile(struct service *service);

/* In a new worker: closes the descriptors that are the master's alone. */
void service_leave(struct service *service);

#endif
