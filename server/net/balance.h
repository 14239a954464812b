/* Shares new connections among workers. They all wake for one on their common socket, and the one
 * that is ahead leaves it to the others. Their numbers are in the shared counters. */
#ifndef SERVER_NET_BALANCE_H
#define SERVER_NET_BALANCE_H

#include "server/stats/stats.h"

/* Starts as zeros, with `stats` and `own` set. */
struct balance {
    struct stats *stats;
    struct stats_gauges *own;

    /* The worker that this one last gave way to, and since when it has accepted nothing. */
    struct stats_gauges *favourite;
    uint64_t favourite_turns;
    uint64_t since_ns;
};

/* Tells the others whether to give way to this worker. */
static inline void balance_set_accepting(struct balance *balance, bool accepting)
{
    stats_set(&balance->own->accepting, accepting);
}

/* Whether to leave the next connection to another worker. If so, look again shortly. */
bool balance_gives_way(struct balance *balance);

/* A connection was left to another worker, and is still there. In time this gives up on it. */
void balance_note_unclaimed(struct balance *balance);

void balance_note_accepted(struct balance *balance);

#endif
