/* UDP echo: all of a process's UDP listeners, as its worker sees them. Only the loop's thread calls
 * these. */
#ifndef SERVER_WIRE_UDP_UDP_H
#define SERVER_WIRE_UDP_UDP_H

#include "server/base/spares.h"
#include "server/net/connections.h"
#include "server/wire/udp/guard.h"

struct udp {
    struct connections *connections;
    struct drops *drops;
    TAILQ_HEAD(, udp_listener) listeners;
    struct spares landings; /* for the caller to free when the process is idle, and at the end */
    struct udp_guard guard;
};

/* `udp` starts as zeros. */
void udp_init(struct udp *udp, struct connections *connections, struct drops *drops);

/* No batch may be left. Safe on zeros too. */
void udp_close(struct udp *udp);

/* Serves a bound, non-blocking socket that reports destinations. It becomes this module's to close,
 * even on failure, which is -1 with errno. */
int udp_listen(struct udp *udp, int fd);

/* For a listener that no other worker will take over, named as by address_key: its socket takes no
 * more datagrams, and closes once those that it holds are answered. */
void udp_close_listener(struct udp *udp, const char *key);

/* Each listener closes once it has answered what it has read; with `empties`, also what its socket
 * holds. */
void udp_begin_drain(struct udp *udp, bool empties);

/* Once a pass: closes the listeners that have finished. Returns whether any is still closing. */
bool udp_remove_finished(struct udp *udp);

/* At the end of a drain: counts what is left as cut. Returns whether anything is. */
bool udp_cut(struct udp *udp);

#endif
