/* Ending a connection without destroying its output. Input that a closed socket holds, or gets
 * later, is answered with a reset, and what the peer had not acknowledged is lost. So our side is
 * shut first, and the peer's bytes are dropped through up to two stages:
 *
 *   STAGE_LINGER   until the peer shuts its side, is quiet for a round, or runs out of rounds
 *   STAGE_DELIVER  if output is left by then: until the peer has it all, or stalls
 */
#include "server/net/state.h"

#define MAX_ROUNDS 10

/* So little leaves in the first flight of packets. */
#define SMALL_OUTPUT_BYTES (16 * 1024)

/* Spares short connections a system call: if the peer sends no more, nothing can cause a reset. */
static bool may_leave_to_kernel(const struct socket *socket)
{
    return socket->written <= SMALL_OUTPUT_BYTES && (socket->closing || socket->hung_up);
}

static void begin_delivery(struct connection *connection, enum close_reason reason)
{
    close_enter_stage(connection, STAGE_DELIVER, reason);
    connection_restart_deadline(connection, DEADLINE_IO);

    /* The acknowledgement of our FIN comes as an event for writing. */
    if (io_watch_writes(connection))
        turns_defer(&connection->all->turns, &connection->turn);
}

static void end_lingering(struct connection *connection)
{
    if (socket_is_delivering(&connection->socket))
        begin_delivery(connection, CLOSE_FINISHED);
    else
        close_now(connection, CLOSE_FINISHED);
}

/* Returns as the transport's flush. One that never opened may only hold the reason why. */
static int finish_output(struct connection *connection)
{
    struct socket *socket = &connection->socket;

    return connection_is_open(connection) ? socket->transport->finish(socket)
                                          : socket->transport->flush(socket);
}

void connection_linger(struct connection *connection)
{
    struct connections *all = connection->all;
    struct socket *socket = &connection->socket;

    if (connection->stage > STAGE_OPEN)
        return;
    socket_set_reset(socket, false);
    if (finish_output(connection) == IO_AGAIN) {
        begin_delivery(connection, CLOSE_FINISHED);
        return;
    }

    socket_shut(socket);
    close_enter_stage(connection, STAGE_LINGER, CLOSE_FINISHED);
    connection->rounds = 0;
    connection_restart_deadline(connection, DEADLINE_LINGER);
    if (socket->readable)
        turns_defer(&all->turns, &connection->turn);

    /* Lingering sockets may take a quarter of --max-connections. */
    if (all->lingering_count > all->service->config->max_connections / 4 + 1)
        end_lingering(TAILQ_FIRST(&all->lingering));
}

static void close_in_order(struct connection *connection, enum close_reason reason)
{
    struct socket *socket = &connection->socket;
    int result = finish_output(connection);
    bool is_safe = reason == CLOSE_FINISHED && may_leave_to_kernel(socket);

    if (result == IO_AGAIN || (result == 0 && !is_safe && socket_is_delivering(socket)))
        begin_delivery(connection, reason);
    else
        close_now(connection, reason);
}

void connection_close(struct connection *connection, enum close_reason reason)
{
    if (connection->stage > STAGE_OPEN)
        return;
    if (reason == CLOSE_STALLED || reason == CLOSE_ABORTED)
        socket_set_reset(&connection->socket, true);
    if (connection_is_open(connection) && reason != CLOSE_BROKEN && !connection->socket.resets)
        close_in_order(connection, reason);
    else
        close_now(connection, reason);
}

/* Returns the last read's result: 0 at the end of input, IO_AGAIN or IO_FAILED. */
static ssize_t drop_input(struct connection *connection)
{
    char dropped[64 * 1024];

    while (connection->socket.readable && io_spend_call(connection)) {
        ssize_t count = socket_read(&connection->socket, dropped, sizeof(dropped));
        if (count <= 0)
            return count;
        connection->heard = true;
    }
    return IO_AGAIN;
}

static void deliver(struct connection *connection)
{
    struct socket *socket = &connection->socket;

    if (!socket->is_shut) {
        if (io_settle(connection, socket->transport->flush(socket)) != 0)
            return;
        socket_shut(socket);
    }
    if (!socket_is_delivering(socket))
        close_now(connection, CLOSE_FINISHED);
}

void ending_advance(struct connection *connection)
{
    ssize_t result = drop_input(connection);

    if (result == IO_FAILED)
        close_now(connection, CLOSE_BROKEN);
    else if (connection->stage == STAGE_DELIVER)
        deliver(connection);
    else if (result == 0 && may_leave_to_kernel(&connection->socket))
        close_now(connection, CLOSE_FINISHED);
    else if (result == 0)
        end_lingering(connection);
}

void ending_expire(struct connection *connection)
{
    struct socket *socket = &connection->socket;

    if (connection->stage == STAGE_DELIVER) {
        socket_set_reset(socket, !socket->is_shut || socket_is_delivering(socket));
        close_now(connection, socket->resets ? CLOSE_STALLED : CLOSE_FINISHED);
    } else if (connection->heard && ++connection->rounds < MAX_ROUNDS) {
        connection->heard = false;
        connection_restart_deadline(connection, DEADLINE_LINGER);
    } else {
        end_lingering(connection);
    }
}

/* Output that is whole in the socket is not reset, as the kernel may yet deliver it. */
bool ending_cut(struct connection *connection)
{
    struct socket *socket = &connection->socket;
    bool is_cut = !socket->is_shut || socket_is_delivering(socket);
    bool has_work = connection_is_open(connection) && connection->session != NULL;

    if (!socket->is_shut && (has_work || socket->resets || finish_output(connection) != 0))
        socket_set_reset(socket, true);
    close_now(connection, CLOSE_DRAIN_TIMEOUT);
    return is_cut;
}
