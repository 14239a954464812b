/* One connection's reads and writes. */
#include <netinet/tcp.h>
#include <poll.h>

#include "server/net/state.h"

/* A pass ends early once its input fills this much memory, so that it is handled and answered while
 * it is in the cache. Its other events stay active for the next. */
#define BYTES_PER_PASS ((size_t)256 * 1024)

/* About what a read and the write that answers it touch in the kernel. */
#define SOCKET_BYTES 2048

#define WATCH_SECONDS 10

bool connection_admit_turn(struct connection *connection, struct turn *turn)
{
    return !connection->protocol->class.uses_pool || turns_admit(&connection->all->turns, turn);
}

bool connection_admit(struct connection *connection)
{
    return connection_admit_turn(connection, &connection->turn);
}

bool io_spend_call(struct connection *connection)
{
    if (connection->calls_left == 0) {
        turns_defer(&connection->all->turns, &connection->turn);
        return false;
    }
    connection->calls_left--;
    return true;
}

bool io_watch_writes(struct connection *connection)
{
    struct event *io = &connection->io;
    short what = event_get_events(io);

    if (what & EV_WRITE)
        return true;
    event_del(io);
    event_assign(io, event_get_base(io), connection->socket.fd, (short)(what | EV_WRITE),
                 event_get_callback(io), connection);
    if (event_add(io, NULL) == 0)
        return true;
    socket_set_reset(&connection->socket, true);
    close_now(connection, CLOSE_NO_MEMORY);
    return false;
}

/* Most sockets never fill, so writes are watched only from the first time that one does. */
ssize_t io_settle(struct connection *connection, ssize_t result)
{
    if (result == IO_FAILED)
        close_now(connection, CLOSE_BROKEN);
    else if (connection->socket.blocked && !io_watch_writes(connection))
        return IO_FAILED;
    return result;
}

void connection_note_memory(struct connection *connection, size_t bytes)
{
    struct connections *all = connection->all;

    all->pass_bytes += bytes;
    if (all->pass_bytes >= BYTES_PER_PASS)
        event_base_loopbreak(all->service->base);
}

ssize_t connection_read(struct connection *connection, void *data, size_t size)
{
    struct socket *socket = &connection->socket;

    if (!connection_has_input(connection) || !io_spend_call(connection))
        return IO_AGAIN;

    ssize_t count = socket->transport->read(socket, data, size);
    if (socket->has_failed && (count == 0 || count == IO_FAILED))
        count = connection_is_orphan(connection) ? 0 : IO_FAILED;
    count = io_settle(connection, count);
    if (count > 0 && connection->protocol->class.is_counted) {
        stats_add(&connection->all->service->counters->bytes_in, (size_t)count);
        connection_note_memory(connection, (size_t)count + SOCKET_BYTES);
    }
    return count;
}

static void skip_sent(struct iovec *parts, size_t sent)
{
    for (; sent > 0; parts++) {
        size_t size = MIN(sent, parts->iov_len);
        if (size > 0)
            *parts = (struct iovec){(char *)parts->iov_base + size, parts->iov_len - size};
        sent -= size;
    }
}

/* Makes one write. Returns a count, 0 if nothing is left, IO_AGAIN or IO_FAILED. */
static ssize_t send_some(struct connection *connection, struct iovec *parts, int count)
{
    struct socket *socket = &connection->socket;

    if (socket->has_failed)
        return IO_FAILED;
    while (count > 0 && parts[count - 1].iov_len == 0)
        count--;
    for (; count > 0 && parts->iov_len == 0; parts++)
        count--;
    if (count == 0)
        return socket->transport->flush(socket);
    if (!io_spend_call(connection))
        return IO_AGAIN;

    ssize_t sent = socket->transport->write(socket, parts, count);
    if (sent > 0)
        skip_sent(parts, (size_t)sent);
    return sent;
}

/* `result` is that of the last write, and `total` what those before it sent. */
static int end_sending(struct connection *connection, ssize_t result, uint64_t total)
{
    if (connection->protocol->class.is_counted)
        stats_add(&connection->all->service->counters->bytes_out, total);
    if (total > 0)
        resets_forget(connection);

    /* Closing now would count the request before its caller knew what had been sent, or lose one
     * that came just before the reset. So the next turn's write is the one to fail. */
    if (result == IO_FAILED &&
        (total > 0 || connection_is_orphan(connection) || socket_find_input(&connection->socket))) {
        (void)socket_fail(&connection->socket);
        turns_defer(&connection->all->turns, &connection->turn);
        return IO_AGAIN;
    }
    result = io_settle(connection, result);
    if (result == IO_AGAIN && total > 0)
        connection_restart_deadline(connection, DEADLINE_IO);
    else if (result == IO_AGAIN)
        connection_keep_deadline(connection, DEADLINE_IO);
    return (int)result;
}

int connection_send(struct connection *connection, struct iovec *parts, int count)
{
    uint64_t total = 0;
    ssize_t result = 0;

    connection_end_newcomer(connection);
    while ((result = send_some(connection, parts, count)) > 0)
        total += (uint64_t)result;
    return end_sending(connection, result, total);
}

/* As send_some. */
static ssize_t send_some_file(struct connection *connection, struct file_range *file)
{
    struct socket *socket = &connection->socket;

    if (file->size == 0)
        return 0;
    if (!io_spend_call(connection))
        return IO_AGAIN;

    ssize_t sent = socket->transport->write_file(socket, *file);
    if (sent > 0)
        *file = file_range_after(*file, (size_t)sent);
    return sent;
}

int connection_send_file(struct connection *connection, struct iovec *parts, int count,
                         struct file_range *file)
{
    uint64_t total = 0;

    connection->socket.file_follows = true;
    ssize_t result = connection_send(connection, parts, count);
    if (result != 0)
        return (int)result;
    while ((result = send_some_file(connection, file)) > 0)
        total += (uint64_t)result;
    return end_sending(connection, result, total);
}

void connection_watch_peer(struct connection *connection)
{
    static const int on = 1;
    static const int seconds = WATCH_SECONDS;
    int fd = connection->socket.fd;

    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

bool connection_peer_is_gone(const struct connection *connection)
{
    struct pollfd state = {.fd = connection->socket.fd};
    return poll(&state, 1, 0) > 0;
}

void connection_reset_if_cut(struct connection *connection, bool on)
{
    if (connection_is_open(connection))
        socket_set_reset(&connection->socket, on);
}
