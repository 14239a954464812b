/* --no-master: the one process is the worker, so nothing can replace it. */
#ifndef SERVER_PROCESS_SINGLE_H
#define SERVER_PROCESS_SINGLE_H

#include "server/process/instance.h"

/* Takes `generation`. Returns the exit status, or -1 if it could not start. If it has to leave
 * handlers running, it exits instead. */
int single_run(struct instance *instance, struct generation *generation, struct error *error);

#endif
