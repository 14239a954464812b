/* The master's part in a live change, which server/admin/live.h describes. It keeps the sum of all
 * changes with the set of workers, so a reload drops it. */
#ifndef SERVER_PROCESS_KEEPER_H
#define SERVER_PROCESS_KEEPER_H

#include "server/process/worker_set.h"

/* Adds a member's MESSAGE_PROPOSE to the sum. After a failure, that worker should be replaced. */
int keeper_take_proposal(struct child *child, const struct message *message, struct error *error);

/* Sends the sum to each worker that lacks it, and tells a worker once all have what it proposed.
 * Returns when to call it again though nothing has happened, or CHILD_NO_DEADLINE. */
uint64_t keeper_spread(struct worker_set *set);

#endif
