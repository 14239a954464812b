/* A connected socket. Only the loop's thread uses it, and no call blocks. */
#ifndef SERVER_NET_SOCKET_H
#define SERVER_NET_SOCKET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "server/base/file_range.h"

/* Results, beside a count of bytes. */
enum {
    IO_AGAIN = -1,      /* call again after the socket's next event */
    IO_FAILED = -2,     /* the connection is of no more use */
    IO_NOT_TLS = -3,    /* the same, from a handshake that met plain text and answered it */
    IO_SHORT_FILE = -4, /* the file has no more to give; the connection is sound */
};

/* Events are edge-triggered, so this remembers what the socket is known to be good for. */
struct socket {
    int fd;
    bool is_unix;
    bool readable;     /* false: empty, as of the last event */
    bool hung_up;      /* the peer has finished sending */
    bool blocked;      /* a write fell short: the loop must watch for room */
    bool closing;      /* the socket is shut right after this output, so they can share a packet */
    bool file_follows; /* this output, and they can too */
    bool has_failed;   /* a call has said so; the kernel reports a reset only once */
    bool is_shut;      /* our side is */
    bool resets;       /* closing it sends a reset */
    uint64_t written;  /* bytes */
    const struct transport *transport;
    void *state; /* the transport's */
};

/* Sets the options that accepted TCP sockets inherit. */
void socket_prepare_listener(int fd);

/* An accepted socket leaves the acknowledgement of its first bytes to the reply, which saves a
 * packet. This sends it now, for a peer that may be waiting for it before it sends the rest. */
void socket_acknowledge(const struct socket *socket);

/* Sets those that an accepted Unix socket does not. */
void socket_prepare_unix(struct socket *socket);

/* These keep the flags, and a read makes no system call when the socket is known to be empty. */
ssize_t socket_read(struct socket *socket, void *data, size_t size);
ssize_t socket_write(struct socket *socket, const struct iovec *parts, int count);
ssize_t socket_write_file(struct socket *socket, struct file_range range);

/* Looks for input, or for room that a write has waited for, ahead of their events. */
bool socket_poll(struct socket *socket);

/* Ends the output. */
void socket_shut(struct socket *socket);

void socket_set_reset(struct socket *socket, bool on);

/* Sets `has_failed`, and makes its input end with what has arrived. Returns IO_FAILED. */
ssize_t socket_fail(struct socket *socket);

/* Whether the peer has reset the connection. What it sent before that can still be read. */
bool socket_has_failed(struct socket *socket);

/* Whether bytes have come since a read emptied the socket. They can then be read, ahead of their
 * event. */
bool socket_find_input(struct socket *socket);

/* The bytes that have arrived, and that the kernel still holds. */
size_t socket_unread(const struct socket *socket);

/* The written bytes that a live peer has yet to take: unacknowledged on TCP, unread (with the
 * kernel's overhead) on a Unix socket. */
size_t socket_untaken(const struct socket *socket);

/* Whether a close could destroy written bytes. A Unix socket's are with the peer already. */
static inline bool socket_is_delivering(const struct socket *socket)
{
    return !socket->is_unix && socket_untaken(socket) > 0;
}

#endif
