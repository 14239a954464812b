/* One connection's reads and writes, and what they show of its client. */
#include "server/net/private.h"

/* A pass ends once it has this many work items, so that the first of a crowd are answered before
 * the last are read. Its other events stay active for the next. */
#define ITEMS_PER_PASS 128

bool connection_admit_turn(struct connection *connection, struct turn *turn)
{
    struct turns *turns = &connection->all->turns;

    if (!connection->all->service->config->block_when_full && TAILQ_EMPTY(&turns->paused))
        return true;
    return !connection->protocol->class.uses_pool || turns_admit(turns, turn);
}

void connection_defer(struct connection *connection)
{
    turns_defer(&connection->all->turns, &connection->turn);
}

void connection_note_work(struct connection *connection, bool is_prompt)
{
    connection_end_newcomer(connection);
    connection->expects_write |= is_prompt;
    if (++connection->all->pass_items == ITEMS_PER_PASS)
        event_base_loopbreak(connection->all->service->base);
}

bool io_spend_call(struct connection *connection)
{
    if (connection->calls_left == 0) {
        connection_defer(connection);
        return false;
    }
    connection->calls_left--;
    return true;
}

/* It gets one more turn, for what its client sent before it went. */
static void note_gone(struct connection *connection)
{
    (void)socket_fail(&connection->socket);
    connection->socket.readable = true;
    connection_defer(connection);
}

void io_ask(struct connection *connection)
{
    connection->is_unasked = false;
    if (!connection_is_gone(connection) && socket_is_reset(&connection->socket))
        note_gone(connection);
}

void connection_watch_client(struct connection *connection)
{
    if (connection->socket.client != CLIENT_ENDED)
        return;
    socket_watch_client(&connection->socket);
    if (socket_is_closed(&connection->socket))
        note_gone(connection);
}

void io_watch_writes(struct connection *connection)
{
    struct event *io = &connection->io;
    short what = event_get_events(io);

    if (what & EV_WRITE)
        return;
    event_del(io);
    event_assign(io, event_get_base(io), connection->socket.fd, (short)(what | EV_WRITE),
                 event_get_callback(io), connection);
    if (event_add(io, NULL) != 0) {
        connections_report_no_memory(connection->all);
        socket_set_reset(&connection->socket, true);
        note_gone(connection);
    }
}

ssize_t connection_read(struct connection *connection, void *data, size_t size)
{
    struct socket *socket = &connection->socket;

    if (!connection_has_input(connection) || !io_spend_call(connection))
        return IO_AGAIN;

    ssize_t count = socket->transport->read(socket, data, size);
    if (count == IO_FAILED || (count == 0 && connection_is_gone(connection)))
        return socket_fail(socket);
    io_watch_if_blocked(connection);
    if (count > 0 && connection->protocol->class.is_counted)
        stats_add(&connection->all->service->counters->bytes_in, (size_t)count);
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

/* `result` is that of the last write, and `total` what those before it sent. A client that had
 * closed answers any byte with a reset, which on a short path is here already. */
static int end_sending(struct connection *connection, ssize_t result, uint64_t total)
{
    if (connection->protocol->class.is_counted)
        stats_add(&connection->all->service->counters->bytes_out, total);
    connection->is_unasked &= total == 0;
    if (result == IO_FAILED)
        note_gone(connection);
    else if (connection->socket.client == CLIENT_ENDED && !connection->socket.is_unix)
        io_ask(connection);
    io_watch_if_blocked(connection);

    connection->is_flushing = result == IO_AGAIN && !connection_is_gone(connection);
    if (connection->is_flushing && (total > 0 || connection->deadline != DEADLINE_IO))
        connection_restart_deadline(connection, DEADLINE_IO);
    return connection_is_gone(connection) ? IO_AGAIN : (int)result;
}

int connection_send(struct connection *connection, struct iovec *parts, int count)
{
    struct socket *socket = &connection->socket;
    size_t size = 0;
    size_t total = 0;

    if (connection_is_gone(connection))
        return IO_AGAIN;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    while (total < size) {
        for (; parts->iov_len == 0; parts++)
            count--;

        ssize_t sent =
            io_spend_call(connection) ? socket->transport->write(socket, parts, count) : IO_AGAIN;
        if (sent < 0)
            return end_sending(connection, sent, total);
        skip_sent(parts, (size_t)sent);
        total += (size_t)sent;
    }
    return end_sending(connection, socket->transport->flush(socket), total);
}

void connection_reset_if_cut(struct connection *connection, bool on)
{
    if (connection_is_open(connection))
        socket_set_reset(&connection->socket, on);
}
