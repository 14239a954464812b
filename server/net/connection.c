/* One connection's events, reads and writes. */
#include <poll.h>

#include "server/net/connections.h"
#include "server/work/dispatch.h"

/* One fast peer gets this many reads and writes, and then the others have their turn. */
#define CALLS_PER_TURN 8

/* A pass ends early once it has read this much, so that the bytes are handled and sent while they
 * are in the cache. Its other events stay active for the next. */
#define BYTES_PER_PASS ((size_t)256 * 1024)

void connection_take_turn(struct turn *turn)
{
    struct connection *connection = CONTAINER_OF(turn, struct connection, turn);

    connection->calls_left = CALLS_PER_TURN;
    if (connection->stage < STAGE_OPEN)
        opening_advance(connection);
    if (connection->stage == STAGE_OPEN)
        connection->protocol->advance(connection);
    if (connection->stage == STAGE_LINGER)
        linger_advance(connection);
    if (connection->overdue && connection->stage != STAGE_CLOSED &&
        !turns_is_paused(&connection->all->turns, turn))
        deadline_expire(connection);
}

static void close_if_reset(struct connection *connection)
{
    int error = 0;
    socklen_t size = sizeof(error);

    if (getsockopt(connection->socket.fd, SOL_SOCKET, SO_ERROR, &error, &size) != 0 || error != 0)
        connection_close(connection, CLOSE_BROKEN);
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct connection *connection = context;

    (void)fd;
    connection->socket.readable |= (what & (EV_READ | EV_CLOSED)) != 0;
    connection->socket.hung_up |= (what & EV_CLOSED) != 0;
    connection->submitted_brief = false;
    connection_take_turn(&connection->turn);

    /* libevent reports a reset as mere input, and a read shows it only after the bytes before it.
     * Brief work that is about to run finds out when it writes; otherwise, ask. */
    bool runs_soon =
        connection->submitted_brief && !dispatch_is_saturated(connection->all->service->dispatcher);
    if (connection->stage != STAGE_CLOSED && !runs_soon)
        close_if_reset(connection);
}

int connection_watch(struct connection *connection, bool writes)
{
    short what = EV_READ | EV_CLOSED | EV_ET | EV_PERSIST | (writes ? EV_WRITE : 0);

    if (event_initialized(&connection->io))
        event_del(&connection->io);
    connection->watches_writes = writes;
    event_assign(&connection->io, connection->all->service->base, connection->socket.fd, what,
                 on_event, connection);
    return event_add(&connection->io, NULL);
}

bool connection_admit(struct connection *connection)
{
    return !connection->protocol->class.uses_pool ||
           turns_admit(&connection->all->turns, &connection->turn);
}

bool connection_spend_call(struct connection *connection)
{
    if (connection->calls_left == 0) {
        turns_defer(&connection->all->turns, &connection->turn);
        return false;
    }
    connection->calls_left--;
    return true;
}

/* Most sockets never fill, so writes are watched only from the first time that one does. */
ssize_t connection_settle(struct connection *connection, ssize_t result)
{
    if (result == IO_FAILED) {
        connection_close(connection, CLOSE_BROKEN);
    } else if (connection->socket.blocked && !connection->watches_writes &&
               connection_watch(connection, true) != 0) {
        connection_close(connection, CLOSE_NO_MEMORY);
        return IO_FAILED;
    }
    return result;
}

static void note_read(struct connections *all, size_t count)
{
    stats_add(&all->service->counters->bytes_in, count);
    all->pass_bytes += count;
    if (all->pass_bytes >= BYTES_PER_PASS)
        event_base_loopbreak(all->service->base);
}

ssize_t connection_read(struct connection *connection, void *data, size_t size)
{
    struct socket *socket = &connection->socket;

    if (!connection_has_input(connection) || !connection_spend_call(connection))
        return IO_AGAIN;

    ssize_t count = connection_settle(connection, socket->transport->read(socket, data, size));
    if (count > 0 && connection->protocol->class.is_counted)
        note_read(connection->all, (size_t)count);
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

    while (count > 0 && parts[count - 1].iov_len == 0)
        count--;
    for (; count > 0 && parts->iov_len == 0; parts++)
        count--;
    if (count == 0)
        return socket->transport->flush(socket);
    if (!connection_spend_call(connection))
        return IO_AGAIN;

    ssize_t sent = socket->transport->write(socket, parts, count);
    if (sent > 0)
        skip_sent(parts, (size_t)sent);
    return sent;
}

int connection_send(struct connection *connection, struct iovec *parts, int count)
{
    uint64_t total = 0;
    ssize_t result = 0;

    while ((result = send_some(connection, parts, count)) > 0)
        total += (uint64_t)result;
    if (connection->protocol->class.is_counted)
        stats_add(&connection->all->service->counters->bytes_out, total);

    result = connection_settle(connection, result);
    if (result == IO_AGAIN && total > 0)
        connection_restart_deadline(connection, DEADLINE_IO);
    else if (result == IO_AGAIN)
        connection_keep_deadline(connection, DEADLINE_IO);
    return (int)result;
}

bool connection_peer_is_gone(const struct connection *connection)
{
    struct pollfd state = {.fd = connection->socket.fd};
    return poll(&state, 1, 0) > 0;
}

void connection_reset_if_cut(struct connection *connection, bool on)
{
    struct linger reset = {.l_onoff = on};
    setsockopt(connection->socket.fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
}

void connection_resume(struct connection *connection)
{
    connection_take_turn(&connection->turn);
}

bool connection_should_move(struct connection *connection)
{
    (void)connection;
    return false;
}
