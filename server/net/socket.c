/* The plain transport. */
#include <errno.h>
#include <sys/socket.h>

#include "server/net/transport.h"

ssize_t socket_read(struct stream *stream, void *data, size_t size)
{
    if (!stream->readable)
        return IO_AGAIN;

    ssize_t count = 0;
    do {
        count = recv(stream->fd, data, size, 0);
    } while (count < 0 && errno == EINTR);
    if (count < 0 && errno != EAGAIN)
        return IO_FAILED;

    /* A short read has emptied the socket, which saves asking again; but the end of input, if it
     * came with those bytes, gets no event of its own. */
    if (count < 0 || (count > 0 && (size_t)count < size && !stream->hung_up))
        stream->readable = false;
    return count < 0 ? IO_AGAIN : count;
}

static ssize_t send_parts(const struct stream *stream, const struct iovec *parts, int count)
{
    if (count == 1)
        return send(stream->fd, parts->iov_base, parts->iov_len, stream->closing ? MSG_MORE : 0);
    return writev(stream->fd, parts, count);
}

ssize_t socket_write(struct stream *stream, const struct iovec *parts, int count)
{
    ssize_t sent = 0;
    do {
        sent = send_parts(stream, parts, count);
    } while (sent < 0 && errno == EINTR);

    if (sent >= 0)
        return sent;
    if (errno != EAGAIN)
        return IO_FAILED;
    stream->blocked = true;
    return IO_AGAIN;
}

static bool socket_has_input(const struct stream *stream)
{
    (void)stream;
    return false;
}

static int socket_flush(struct stream *stream)
{
    (void)stream;
    return 0;
}

static void socket_nothing(struct stream *stream)
{
    (void)stream;
}

const struct transport socket_transport = {
    .read = socket_read,
    .has_input = socket_has_input,
    .write = socket_write,
    .flush = socket_flush,
    .finish = socket_nothing,
    .release = socket_nothing,
};
