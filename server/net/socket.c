/* The plain transport. */
#include <errno.h>
#include <sys/socket.h>

#include "server/net/transport.h"

ssize_t socket_read(struct socket *socket, void *data, size_t size)
{
    if (!socket->readable)
        return IO_AGAIN;

    ssize_t count = 0;
    do {
        count = recv(socket->fd, data, size, 0);
    } while (count < 0 && errno == EINTR);
    if (count < 0 && errno != EAGAIN)
        return IO_FAILED;

    /* A short read has emptied the socket, which saves asking again; but the end of input, if it
     * came with those bytes, gets no event of its own. */
    if (count < 0 || (count > 0 && (size_t)count < size && !socket->hung_up))
        socket->readable = false;
    return count < 0 ? IO_AGAIN : count;
}

static ssize_t send_parts(const struct socket *socket, const struct iovec *parts, int count)
{
    if (count == 1)
        return send(socket->fd, parts->iov_base, parts->iov_len, socket->closing ? MSG_MORE : 0);
    return writev(socket->fd, parts, count);
}

ssize_t socket_write(struct socket *socket, const struct iovec *parts, int count)
{
    ssize_t sent = 0;
    do {
        sent = send_parts(socket, parts, count);
    } while (sent < 0 && errno == EINTR);

    if (sent >= 0)
        return sent;
    if (errno != EAGAIN)
        return IO_FAILED;
    socket->blocked = true;
    return IO_AGAIN;
}

static bool socket_has_input(const struct socket *socket)
{
    (void)socket;
    return false;
}

static int socket_flush(struct socket *socket)
{
    (void)socket;
    return 0;
}

static void socket_nothing(struct socket *socket)
{
    (void)socket;
}

const struct transport socket_transport = {
    .read = socket_read,
    .has_input = socket_has_input,
    .write = socket_write,
    .flush = socket_flush,
    .finish = socket_nothing,
    .release = socket_nothing,
};
