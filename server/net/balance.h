/* Shares clients among workers, by the work that each has in hand. They all wake for a connection
 * on their common socket, and the busier leave it to the others. Their numbers are in the shared
 * gauges.
 *
 * A newcomer is a connection that has yet to send its first request. It counts as work for a
 * moment, or one worker would take a whole burst before it saw any of the requests. Those that
 * arrive in the same fifth of a second are a cohort, and cease to count together. */
#ifndef SERVER_NET_BALANCE_H
#define SERVER_NET_BALANCE_H

#include "server/stats/stats.h"

/* The worker that this one last gave way to, and since when it has accepted nothing. */
struct favourite {
    struct stats_gauges *gauges;
    uint64_t turns;
    uint64_t since_ns;
    uint64_t patience_ns;
};

/* The worker that was less busy when this one last looked, as a request had to wait. */
struct idler {
    struct stats_gauges *gauges;
    uint64_t seen_ns;
    uint64_t finished; /* its work items, by then */
    uint64_t own_finished;
    unsigned sightings; /* in a row */
    uint64_t moves;     /* clients that may go to it before the next look */
};

/* Starts as zeros, with `stats` and `own` set. */
struct balance {
    struct stats *stats;
    struct stats_gauges *own;
    uint32_t cohort;
    uint64_t newcomers[2]; /* of that cohort, and of the one before */
    struct favourite favourite;
    struct idler idler;
};

static inline bool balance_is_alone(const struct balance *balance)
{
    return stats_slot_count(balance->stats) == 1;
}

/* Tells the others whether to give way to this worker. */
void balance_set_accepting(struct balance *balance, bool accepting);

/* Counts an accepted connection, and returns its cohort. */
uint32_t balance_add_newcomer(struct balance *balance, uint64_t now_ns);
void balance_remove_newcomer(struct balance *balance, uint32_t cohort);

/* Whether to leave the next connection to another worker. If so, look again shortly. `work` is
 * this worker's outstanding items. */
bool balance_gives_way(struct balance *balance, uint64_t work, uint64_t now_ns);

/* Says whether a connection that was left to another worker is still there. In time this gives up
 * on that worker, until it next looks at a listener. */
void balance_note_backlog(struct balance *balance, bool is_unclaimed, uint64_t now_ns);

/* For input that needs no connection, on a socket that all workers read: whether to leave it to one
 * with a free thread or, failing that, with room. If so, look again shortly. In time this gives up
 * on a worker that submits nothing. Clear `favourite` when the socket is found empty. */
bool balance_leaves_input(struct balance *balance, struct favourite *favourite, uint64_t work,
                          uint64_t now_ns);

/* For a request that must wait for a thread: whether its client, of `cohort`, should move. */
bool balance_moves(struct balance *balance, uint32_t cohort, uint64_t work, uint64_t now_ns);

#endif
