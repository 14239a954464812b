/* Shares clients among workers. They all wake for a connection on their common socket, and leave it
 * to the least loaded; among equals, to the one with the fewest lasting connections, and then they
 * take turns. Their numbers are in the shared gauges.
 *
 * A worker's load is its work items, and its newcomers: connections that have yet to send their
 * first request. Without those, one worker would take a whole burst before it saw any request. A
 * lasting connection is one of HTTP/2 or a WebSocket, which may bring any amount of work later. */
#ifndef SERVER_NET_BALANCE_H
#define SERVER_NET_BALANCE_H

#include "server/base/clock.h"
#include "server/stats/stats.h"

/* How long a newcomer counts, and a worker that could only refuse waits for another to act. */
#define BALANCE_LONG_NS (250 * NS_PER_MS)

/* Starts as zeros, with `stats` and `own` set. */
struct balance {
    struct stats *stats;
    struct stats_gauges *own;
    uint64_t moved_ns; /* when a client was last asked to move */
};

/* A worker's view of one socket that they all read. Starts as zeros, with the first set. */
struct balance_socket {
    bool has_datagrams;    /* which go by the room that a worker has, and by nothing else */
    uint64_t unclaimed_ns; /* since when something has been seen waiting there; or 0 */
};

static inline bool balance_is_alone(const struct balance *balance)
{
    return stats_slot_count(balance->stats) == 1;
}

/* Tells the others whether to leave connections to this worker. */
void balance_set_accepting(struct balance *balance, bool accepting);

/* It has taken something from the socket. */
void balance_note_taken(struct balance *balance, struct balance_socket *socket);

/* Whether to leave what waits at the socket to another worker. If so, look again shortly. `work` is
 * this worker's outstanding items. */
bool balance_gives_way(const struct balance *balance, const struct balance_socket *socket,
                       uint64_t work);

/* On that next look: says whether it is still there. A worker that takes nothing for too long is
 * passed over, until it next looks at a socket. */
void balance_note_unclaimed(struct balance *balance, struct balance_socket *socket,
                            bool is_unclaimed, uint64_t work, uint64_t now_ns);

/* For a request that must wait for a thread: whether its client should move, as another worker has
 * had a thread free for a while. With `evens_lasting`, only if that one has far fewer of those. */
bool balance_moves(struct balance *balance, bool evens_lasting, uint64_t now_ns);

#endif
