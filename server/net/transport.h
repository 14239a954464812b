/* How a connection's bytes travel, plain or by TLS. Only the loop's thread uses it, and no call
 * blocks. */
#ifndef SERVER_NET_TRANSPORT_H
#define SERVER_NET_TRANSPORT_H

#include "server/base/budget.h"
#include "server/base/peer.h"
#include "server/net/socket.h"

struct transport {
    /* Advances the handshake: 0 once it is done and peer->tls is set, which lasts until release.
     * NULL if the transport has none. */
    int (*handshake)(struct socket *socket, struct peer *peer);

    /* Returns a count, or 0 at the end of input. */
    ssize_t (*read)(struct socket *socket, void *data, size_t size);

    /* Whether a read could give bytes even though the socket is empty. */
    bool (*has_input)(const struct socket *socket);

    /* Returns how many bytes it took, at least 1. It may hold some of them until a flush. */
    ssize_t (*write)(struct socket *socket, const struct iovec *parts, int count);

    /* Returns 0 once all that was taken has reached the socket. */
    int (*flush)(struct socket *socket);

    /* Tells the peer, if it can, that the output is complete, and returns as a flush. The loop
     * shuts the socket once a flush has returned 0. */
    int (*finish)(struct socket *socket);

    /* Frees `state`. The socket is closed by then. */
    void (*release)(struct socket *socket);
};

/* Gives each new connection of a listener a transport other than the plain one. */
struct transport_source {
    /* The socket must not move afterwards. All that it holds is charged to `budget`.
     * Returns 0, or -1 for lack of memory. */
    int (*attach)(struct transport_source *source, struct socket *socket, struct budget *budget);
};

extern const struct transport plain_transport;

#endif
