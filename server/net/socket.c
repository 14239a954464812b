#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "server/net/transport.h"

/* Unsent bytes that a socket may hold, in place of the kernel's megabytes. */
#define UNSENT_BYTES (256 * 1024)

#define WATCH_SECONDS 10

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof(value));
}

void socket_prepare_listener(int fd)
{
    set_option(fd, SOL_SOCKET, SO_OOBINLINE, 1);
    set_option(fd, IPPROTO_TCP, TCP_INQ, 1);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES);
    set_option(fd, IPPROTO_TCP, TCP_QUICKACK, 0);
}

void socket_acknowledge(const struct socket *socket)
{
    if (!socket->is_unix)
        set_option(socket->fd, IPPROTO_TCP, TCP_QUICKACK, 1);
}

void socket_prepare_unix(struct socket *socket)
{
    socket->is_unix = true;
    set_option(socket->fd, SOL_SOCKET, SO_OOBINLINE, 1);
}

/* A short read need not have emptied the socket: it also stops before an urgent byte. TCP_INQ
 * gives the answer with the read itself. A Unix socket has to be asked. */
static bool has_more(const struct socket *socket, const struct msghdr *message)
{
    const struct cmsghdr *note = CMSG_FIRSTHDR(message);
    int left = 1;

    if (note != NULL && note->cmsg_level == IPPROTO_TCP && note->cmsg_type == TCP_CM_INQ)
        memcpy(&left, CMSG_DATA(note), sizeof(left));
    else
        ioctl(socket->fd, SIOCINQ, &left);
    return left > 0;
}

/* A write can fail with the client still there, and waiting for it: as for lack of memory. */
ssize_t socket_fail(struct socket *socket)
{
    if (socket->client != CLIENT_GONE)
        shutdown(socket->fd, SHUT_RD);
    socket->client = CLIENT_GONE;
    return IO_FAILED;
}

ssize_t socket_read(struct socket *socket, void *data, size_t size)
{
    if (!socket->readable)
        return IO_AGAIN;

    /* A Unix client would use room for notes to pass descriptors. */
    alignas(struct cmsghdr) char notes[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){data, size},
        .msg_iovlen = 1,
        .msg_control = notes,
        .msg_controllen = socket->is_unix ? 0 : sizeof(notes),
    };
    ssize_t count = 0;
    do {
        count = recvmsg(socket->fd, &message, 0);
    } while (count < 0 && errno == EINTR);
    if (count < 0 && errno != EAGAIN)
        return socket_fail(socket);

    /* The end of input, if it came with these bytes, gets no event of its own. */
    if (count == 0 && size > 0)
        socket_note_end(socket);
    socket->readable = count >= 0 && (socket->client != CLIENT_OPEN || has_more(socket, &message));
    return count < 0 ? IO_AGAIN : count;
}

static ssize_t send_parts(const struct socket *socket, const struct iovec *parts, int count)
{
    int flags = socket->closing ? MSG_MORE : 0;

    if (count == 1)
        return send(socket->fd, parts->iov_base, parts->iov_len, flags);
    return writev(socket->fd, parts, count);
}

ssize_t socket_write(struct socket *socket, const struct iovec *parts, int count)
{
    ssize_t sent = 0;
    do {
        sent = send_parts(socket, parts, count);
    } while (sent < 0 && errno == EINTR);
    if (sent >= 0) {
        socket->written += (uint64_t)sent;
        return sent;
    }
    if (errno != EAGAIN)
        return socket_fail(socket);
    socket->blocked = true;
    return IO_AGAIN;
}

bool socket_poll(struct socket *socket)
{
    struct pollfd state = {socket->fd, POLLIN | POLLRDHUP | (socket->blocked ? POLLOUT : 0), 0};

    if (poll(&state, 1, 0) <= 0)
        return false;
    socket->readable |= (state.revents & ~POLLOUT) != 0;
    if (state.revents & POLLRDHUP)
        socket_note_end(socket);
    return true;
}

void socket_shut(struct socket *socket)
{
    shutdown(socket->fd, SHUT_WR);
    socket->is_shut = true;
}

void socket_set_reset(struct socket *socket, bool on)
{
    struct linger reset = {.l_onoff = on};

    if (socket->resets != on)
        setsockopt(socket->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
    socket->resets = on;
}

static bool has_condition(const struct socket *socket, int condition)
{
    struct pollfd state = {.fd = socket->fd};

    return poll(&state, 1, 0) > 0 && (state.revents & condition) != 0;
}

bool socket_is_reset(const struct socket *socket)
{
    return has_condition(socket, POLLERR);
}

bool socket_is_closed(const struct socket *socket)
{
    return socket->is_unix && has_condition(socket, POLLHUP);
}

void socket_watch_client(struct socket *socket)
{
    if (socket->is_watched || socket->is_unix)
        return;
    socket->is_watched = true;
    set_option(socket->fd, IPPROTO_TCP, TCP_KEEPIDLE, WATCH_SECONDS);
    set_option(socket->fd, IPPROTO_TCP, TCP_KEEPINTVL, WATCH_SECONDS);
    set_option(socket->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

static bool is_connected(const struct socket *socket)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof(peer);

    return getpeername(socket->fd, (struct sockaddr *)&peer, &size) == 0;
}

size_t socket_unread(const struct socket *socket)
{
    int queued = 0;

    return ioctl(socket->fd, SIOCINQ, &queued) == 0 ? (size_t)queued : 0;
}

/* TCP counts our FIN as a byte, and keeps its last count after a reset. */
size_t socket_untaken(const struct socket *socket)
{
    int fin = socket->is_shut && !socket->is_unix;
    int queued = 0;

    if (ioctl(socket->fd, SIOCOUTQ, &queued) != 0 || queued <= fin || !is_connected(socket))
        return 0;
    return (size_t)(queued - fin);
}

/* ---- The plain transport ---- */

static bool holds_no_input(const struct socket *socket)
{
    (void)socket;
    return false;
}

static int holds_no_output(struct socket *socket)
{
    (void)socket;
    return 0;
}

static void release_nothing(struct socket *socket)
{
    (void)socket;
}

const struct transport plain_transport = {
    .read = socket_read,
    .has_input = holds_no_input,
    .write = socket_write,
    .flush = holds_no_output,
    .finish = holds_no_output,
    .release = release_nothing,
};
