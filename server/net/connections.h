/* All of a process's connections, as its worker sees them. Protocols need none of this. */
#ifndef SERVER_NET_CONNECTIONS_H
#define SERVER_NET_CONNECTIONS_H

#include "server/net/balance.h"
#include "server/net/connection.h"
#include "server/net/ration.h"

TAILQ_HEAD(connection_list, connection);

struct connections {
    struct service *service;
    struct turns turns;
    struct balance balance;
    struct ration handshakes;
    struct budget account;

    struct connection_list open;      /* in any stage but the next two */
    struct connection_list lingering; /* oldest first */
    struct connection_list closed;    /* to be freed at the end of the pass */
    size_t count;                     /* of those that are not closed, without admin's */
    size_t admin_count;
    size_t lingering_count;
    uint64_t last_id;

    uint64_t timeouts_ns[DEADLINE_COUNT]; /* 0: off */

    unsigned pass_items;
    struct report_limit memory_limit;
};

/* The service must have its dispatcher. There is nothing to undo. */
void connections_init(struct connections *all, struct service *service, struct stats *stats);

/* Within --max-connections, and --max-buffered. */
bool connections_have_room(const struct connections *all, struct listener_class class);

/* Takes over an accepted socket. `source` is NULL for a plain one. */
void connections_add(struct connections *all, int fd, const union peer_address *address,
                     struct protocol *protocol, struct transport_source *source);

/* Frees what was closed in this pass. */
void connections_end_pass(struct connections *all);

/* Gives each quiet connection its last moment, and each session a turn in which to say goodbye. The
 * service must be draining. */
void connections_begin_drain(struct connections *all);

/* Closes every one, with CLOSE_DRAIN_TIMEOUT. Returns how many had a request or other input, or
 * output that their clients had not taken. */
size_t connections_cut(struct connections *all);

#endif
