/* Ending a connection without destroying its output. Input that a closed socket holds, or gets
 * later, is answered with a reset, and what the client had not acknowledged is lost. So our side is
 * shut first, and the client's bytes are dropped through up to two stages:
 *
 *   STAGE_LINGER   until the client shuts its side, is quiet for a round, or runs out of rounds
 *   STAGE_DELIVER  if output is left by then: until the client has it all, or stalls
 */
#include <assert.h>
#include <inttypes.h>
#include <unistd.h>

#include "server/net/private.h"

#define MAX_ROUNDS 10

/* So little leaves in the first flight of packets. */
#define SMALL_OUTPUT_BYTES (16 * 1024)

/* ---- Closing ---- */

static const char *describe(enum close_reason reason)
{
    static const char *const words[] = {
        [CLOSE_FINISHED] = "finished",       [CLOSE_QUIET] = "quiet for too long",
        [CLOSE_REFUSED] = "refused",         [CLOSE_BROKEN] = "reset by the client",
        [CLOSE_NO_MEMORY] = "out of memory", [CLOSE_STALLED] = "stalled for too long",
        [CLOSE_ABORTED] = "aborted",         [CLOSE_DRAIN_TIMEOUT] = "cut at --drain-timeout",
    };
    return words[reason];
}

static struct connection_list *list_for(struct connections *all, enum stage stage)
{
    return stage == STAGE_LINGER ? &all->lingering : &all->open;
}

/* Moves a connection to a stage after STAGE_OPEN, and tells its protocol if it had it. */
static void enter_stage(struct connection *connection, enum stage next, enum close_reason reason)
{
    struct connections *all = connection->all;
    enum stage stage = connection->stage;

    if (reason == CLOSE_NO_MEMORY)
        connections_report_no_memory(all);
    connection->stage = next;
    connection_end_newcomer(connection);
    turns_cancel(&connection->turn);
    TAILQ_REMOVE(list_for(all, stage), connection, link);
    all->lingering_count -= stage == STAGE_LINGER;
    if (next != STAGE_CLOSED)
        TAILQ_INSERT_TAIL(list_for(all, next), connection, link);
    all->lingering_count += next == STAGE_LINGER;
    if (stage == STAGE_OPEN)
        connection->protocol->close(connection, reason);
}

void ending_close_now(struct connection *connection, enum close_reason reason)
{
    struct connections *all = connection->all;

    if (connection->stage == STAGE_CLOSED)
        return;

    report(TPOOL_LOG_DEBUG, "closed connection %" PRIu64 ": %s", connection->peer.connection_id,
           describe(reason));
    event_del(&connection->io);
    alarm_cancel(&connection->alarm);
    connection_end_lasting(connection);
    close(connection->socket.fd);
    connection->socket.fd = -1; /* its transport lasts until the end of the pass */
    --*connections_count(all, connection->protocol->class);
    stats_set(&all->service->gauges->connections, all->count);

    connection_hold(connection);
    enter_stage(connection, STAGE_CLOSED, reason);
    connection_drop(connection);
}

void connection_drop(struct connection *connection)
{
    assert(connection->holds > 0);
    if (--connection->holds == 0 && connection->stage == STAGE_CLOSED)
        TAILQ_INSERT_TAIL(&connection->all->closed, connection, link);
}

void ending_free_closed(struct connections *all)
{
    struct connection *connection = TAILQ_FIRST(&all->closed);

    while (connection != NULL) {
        struct connection *next = TAILQ_NEXT(connection, link);
        connection->socket.transport->release(&connection->socket);
        budget_free(connections_account(all, connection->protocol->class), connection,
                    sizeof(*connection));
        connection = next;
    }
    TAILQ_INIT(&all->closed);
}

/* ---- The stages before that ---- */

/* Spares short connections a system call: if the client sends no more, nothing can cause a reset.
 */
static bool may_leave_to_kernel(const struct socket *socket)
{
    return socket->written <= SMALL_OUTPUT_BYTES &&
           (socket->closing || socket->client != CLIENT_OPEN);
}

static void begin_delivery(struct connection *connection, enum close_reason reason)
{
    enter_stage(connection, STAGE_DELIVER, reason);
    connection_restart_deadline(connection, DEADLINE_IO);

    /* The acknowledgement of our FIN comes as an event for writing. */
    io_watch_writes(connection);
    connection_defer(connection);
}

static void end_lingering(struct connection *connection)
{
    if (socket_is_delivering(&connection->socket))
        begin_delivery(connection, CLOSE_FINISHED);
    else
        ending_close_now(connection, CLOSE_FINISHED);
}

/* Returns as the transport's flush. One that never opened may only hold the reason why. */
static int finish_output(struct connection *connection)
{
    struct socket *socket = &connection->socket;

    return connection_is_open(connection) ? socket->transport->finish(socket)
                                          : socket->transport->flush(socket);
}

enum progress connection_linger(struct connection *connection)
{
    struct connections *all = connection->all;
    struct socket *socket = &connection->socket;

    if (connection->stage > STAGE_OPEN)
        return PROGRESS_CLOSED;
    socket_set_reset(socket, false);
    if (finish_output(connection) == IO_AGAIN) {
        begin_delivery(connection, CLOSE_FINISHED);
        return PROGRESS_CLOSED;
    }

    socket_shut(socket);
    enter_stage(connection, STAGE_LINGER, CLOSE_FINISHED);
    connection->rounds = 0;
    connection_restart_deadline(connection, DEADLINE_LINGER);
    if (socket->readable)
        connection_defer(connection);

    /* Lingering sockets may take a quarter of --max-connections. */
    if (all->lingering_count > all->service->config->max_connections / 4 + 1)
        end_lingering(TAILQ_FIRST(&all->lingering));
    return PROGRESS_CLOSED;
}

static void close_in_order(struct connection *connection, enum close_reason reason)
{
    struct socket *socket = &connection->socket;
    int result = finish_output(connection);
    bool is_safe = reason == CLOSE_FINISHED && may_leave_to_kernel(socket);

    if (result == IO_AGAIN || (result == 0 && !is_safe && socket_is_delivering(socket)))
        begin_delivery(connection, reason);
    else
        ending_close_now(connection, reason);
}

enum progress connection_close(struct connection *connection, enum close_reason reason)
{
    if (connection->stage > STAGE_OPEN)
        return PROGRESS_CLOSED;
    if (reason == CLOSE_STALLED || reason == CLOSE_ABORTED)
        socket_set_reset(&connection->socket, true);
    if (connection_is_open(connection) && !connection_is_gone(connection) &&
        !connection->socket.resets)
        close_in_order(connection, reason);
    else
        ending_close_now(connection, reason);
    return PROGRESS_CLOSED;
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
        int result = socket->transport->flush(socket);

        if (result == IO_FAILED)
            ending_close_now(connection, CLOSE_BROKEN);
        if (result != 0)
            return;
        socket_shut(socket);
    }
    if (!socket_is_delivering(socket))
        ending_close_now(connection, CLOSE_FINISHED);
}

void ending_advance(struct connection *connection)
{
    ssize_t result = drop_input(connection);

    if (result == IO_FAILED || connection_is_gone(connection))
        ending_close_now(connection, CLOSE_BROKEN);
    else if (connection->stage == STAGE_DELIVER)
        deliver(connection);
    else if (result == 0 && may_leave_to_kernel(&connection->socket))
        ending_close_now(connection, CLOSE_FINISHED);
    else if (result == 0)
        end_lingering(connection);
}

void ending_expire(struct connection *connection)
{
    struct socket *socket = &connection->socket;

    if (connection->stage == STAGE_DELIVER) {
        socket_set_reset(socket, !socket->is_shut || socket_is_delivering(socket));
        ending_close_now(connection, socket->resets ? CLOSE_STALLED : CLOSE_FINISHED);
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
    bool is_quiet = deadline_is_quiet(connection->deadline) && connection_unread(connection) == 0 &&
                    !socket->transport->has_input(socket);
    bool is_cut = !(is_quiet || socket->is_shut) || socket_is_delivering(socket);
    bool has_work = connection_is_open(connection) && connection->session != NULL && !is_quiet;

    if (!socket->is_shut && (has_work || socket->resets || finish_output(connection) != 0))
        socket_set_reset(socket, true);
    ending_close_now(connection, CLOSE_DRAIN_TIMEOUT);
    return is_cut;
}
