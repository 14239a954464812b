/* A connected socket. Only the loop's thread uses it, and no call blocks. */
#ifndef SERVER_NET_SOCKET_H
#define SERVER_NET_SOCKET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Results, beside a count of bytes. */
enum {
    IO_AGAIN = -1,   /* call again after the socket's next event */
    IO_FAILED = -2,  /* the connection is of no more use */
    IO_NOT_TLS = -3, /* the same, from a handshake that met plain text and answered it */
    IO_NO_ROOM = -5, /* as IO_FAILED, from a handshake that does not fit the budget */
};

/* A client that has closed and one that has only half-closed both seem ENDED, until something is
 * written. Then the first is GONE. */
enum client_state {
    CLIENT_OPEN,
    CLIENT_ENDED, /* it has sent its last byte */
    CLIENT_GONE,  /* and takes no more; what it sent before can still be read */
};

/* Events are edge-triggered, so this remembers what the socket is known to be good for. */
struct socket {
    int fd;
    enum client_state client;
    bool is_unix;
    bool readable; /* false: empty, as of the last event */
    bool blocked;  /* a write fell short: the loop must watch for room */
    bool closing;  /* the socket is shut right after this output, so they can share a packet */
    bool is_watched;
    bool is_shut;     /* our side is */
    bool resets;      /* closing it sends a reset */
    uint64_t written; /* bytes */
    const struct transport *transport;
    void *state; /* the transport's */
};

/* Sets the options that accepted TCP sockets inherit. */
void socket_prepare_listener(int fd);

/* An accepted socket leaves the acknowledgement of its first bytes to the reply, which saves a
 * packet. This sends it now, for a client that may be waiting for it before it sends the rest. */
void socket_acknowledge(const struct socket *socket);

/* Sets those that an accepted Unix socket does not. */
void socket_prepare_unix(struct socket *socket);

/* These keep the flags, and a read makes no system call when the socket is known to be empty. */
ssize_t socket_read(struct socket *socket, void *data, size_t size);
ssize_t socket_write(struct socket *socket, const struct iovec *parts, int count);

/* Looks for input, or for room that a write has waited for, ahead of their events. */
bool socket_poll(struct socket *socket);

/* Ends the output. */
void socket_shut(struct socket *socket);

void socket_set_reset(struct socket *socket, bool on);

static inline void socket_note_end(struct socket *socket)
{
    if (socket->client == CLIENT_OPEN)
        socket->client = CLIENT_ENDED;
}

/* Takes the client as gone, and makes its input end with what has arrived. Returns IO_FAILED. */
ssize_t socket_fail(struct socket *socket);

/* Whether the client has reset the connection; and whether it has closed a Unix socket, which
 * unlike TCP can tell that from a half-close. */
bool socket_is_reset(const struct socket *socket);
bool socket_is_closed(const struct socket *socket);

/* Has TCP ask after the client while nothing is written. One that has closed resets the connection
 * once its kernel has forgotten it: on Linux, after a minute. */
void socket_watch_client(struct socket *socket);

/* The bytes that have arrived, and that the kernel still holds. */
size_t socket_unread(const struct socket *socket);

/* The written bytes that a live client has yet to take: unacknowledged on TCP, unread (with the
 * kernel's overhead) on a Unix socket. */
size_t socket_untaken(const struct socket *socket);

/* Whether a close could destroy written bytes. A Unix socket's are with the client already. */
static inline bool socket_is_delivering(const struct socket *socket)
{
    return !socket->is_unix && socket_untaken(socket) > 0;
}

#endif
