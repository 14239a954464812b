/* All of a process's connections: their limit, their deadlines and their way from accept to free.
 * Protocols need none of this. */
#ifndef SERVER_NET_CONNECTIONS_H
#define SERVER_NET_CONNECTIONS_H

#include "server/net/connection.h"

TAILQ_HEAD(connection_list, connection);

struct connections {
    struct service *service;
    struct turns turns;
    struct connection_list open;
    struct connection_list lingering; /* oldest first */
    struct connection_list closed;    /* to be freed at the end of the pass */
    size_t count;                     /* open and lingering, without admin's */
    size_t admin_count;
    size_t lingering_count;
    uint64_t last_id;

    const struct timeval *timeouts[DEADLINE_COUNT]; /* NULL: off */
    const struct timeval *drain_grace;

    size_t pass_bytes;     /* read in this pass */
    uint64_t handshake_ns; /* spent in this pass */
    struct report_limit memory_limit;
};

/* connections.c */

/* -1 for lack of memory. There is nothing to undo. */
int connections_init(struct connections *all, struct service *service);

bool connections_have_room(const struct connections *all, bool has_reserve);

/* Takes over an accepted socket. `source` is NULL for a plain one. */
void connections_add(struct connections *all, int fd, const union peer_address *address,
                     struct protocol *protocol, struct transport_source *source);

/* Frees what was closed in this pass. */
void connections_end_pass(struct connections *all);

/* Takes a connection from its protocol, and out of its list. */
void connections_withdraw(struct connection *connection, enum stage next, enum close_reason reason);

/* connection.c */

/* Starts watching the socket, for reads and perhaps writes. -1 for lack of memory. */
int connection_watch(struct connection *connection, bool writes);
void connection_take_turn(struct turn *turn);

/* Whether this turn has a read or a write left. If not, another turn follows. */
bool connection_spend_call(struct connection *connection);

/* Acts on the result of a call to the transport, and returns it or IO_FAILED. */
ssize_t connection_settle(struct connection *connection, ssize_t result);

/* deadline.c */

int deadlines_init(struct connections *all);
void deadline_attach(struct connection *connection);

void deadline_expire(struct connection *connection);

/* Gives each quiet connection its last moment. */
void deadlines_begin_drain(struct connections *all);

/* opening.c: the stages before STAGE_OPEN. */

void opening_advance(struct connection *connection);

/* linger.c */

void linger_advance(struct connection *connection);
void linger_expire(struct connection *connection);
void linger_close_all(struct connections *all);

#endif
