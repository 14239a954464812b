/* How a connection's bytes travel, plain or by TLS. Only the loop's thread uses it, and no call
 * blocks. */
#ifndef SERVER_NET_TRANSPORT_H
#define SERVER_NET_TRANSPORT_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "server/base/budget.h"
#include "server/base/peer.h"

/* Results, beside a count of bytes. */
enum {
    IO_AGAIN = -1,   /* call again after the socket's next event */
    IO_FAILED = -2,  /* the connection is of no more use */
    IO_NOT_TLS = -3, /* the same, from a handshake that met plain text and answered it */
};

/* Events are edge-triggered, so this remembers what the socket is known to be good for. */
struct socket {
    int fd;
    bool readable; /* false: empty, as of the last event */
    bool hung_up;  /* the peer has finished sending, so a short read does not mean empty */
    bool blocked;  /* a write fell short: the loop must watch for room */
    bool closing;  /* the socket is shut right after this output, so they can share a packet */
    const struct transport *transport;
    void *state; /* the transport's */
};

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

    /* Tells the peer, if it can, that the output is complete. The loop then shuts the socket. */
    void (*finish)(struct socket *socket);

    /* Frees `state`. The socket is closed by then. */
    void (*release)(struct socket *socket);
};

/* Gives each new connection of a listener a transport other than the plain one. */
struct transport_source {
    /* The socket must not move afterwards. Output that waits for the socket is charged to `budget`.
     * Returns 0, or -1 for lack of memory. */
    int (*attach)(struct transport_source *source, struct socket *socket, struct budget *budget);
};

extern const struct transport socket_transport;

/* The plain transport's read and write, on which another is built. They keep the socket's flags,
 * and a read makes no system call when the socket is known to be empty. */
ssize_t socket_read(struct socket *socket, void *data, size_t size);
ssize_t socket_write(struct socket *socket, const struct iovec *parts, int count);

#endif
