/* The master: it holds the sockets, keeps workers running, and replaces them on a reload. It has
 * one thread, reads nothing from the network and runs no module's code. */
#ifndef SERVER_PROCESS_MASTER_H
#define SERVER_PROCESS_MASTER_H

#include "server/process/instance.h"

/* Takes `first`. Once its last worker has ended, returns the exit status, or -1 if the first
 * workers could not start. */
int master_run(struct instance *instance, struct generation *first, struct error *error);

#endif
