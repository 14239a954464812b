/* A worker's life under the master. It starts, says that it is ready, and accepts nothing until it
 * is told to serve; so until then it may be killed with no loss. */
#ifndef SERVER_PROCESS_FORKED_H
#define SERVER_PROCESS_FORKED_H

#include "server/process/generation.h"
#include "server/stats/stats.h"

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
