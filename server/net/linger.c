/* The lingering close: our side is shut, and the peer's bytes are dropped until it shuts its own,
 * falls quiet for a round, or runs out of rounds. */
#include "server/net/connections.h"

#define MAX_ROUNDS 10

/* Lingering sockets may take a quarter of --max-connections. */
static void keep_within_cap(struct connections *all)
{
    if (all->lingering_count > all->service->config->max_connections / 4 + 1)
        connection_close(TAILQ_FIRST(&all->lingering), CLOSE_FINISHED);
}

void connection_linger(struct connection *connection)
{
    struct connections *all = connection->all;
    struct socket *socket = &connection->socket;

    if (connection_is_open(connection))
        socket->transport->finish(socket);
    shutdown(socket->fd, SHUT_WR);

    connections_withdraw(connection, STAGE_LINGER, CLOSE_FINISHED);
    TAILQ_INSERT_TAIL(&all->lingering, connection, link);
    all->lingering_count++;
    keep_within_cap(all);
    connection_restart_deadline(connection, DEADLINE_LINGER);
    if (socket->readable)
        turns_defer(&all->turns, &connection->turn);
}

void linger_advance(struct connection *connection)
{
    char dropped[64 * 1024];

    while (connection->socket.readable && connection_spend_call(connection)) {
        ssize_t count = socket_read(&connection->socket, dropped, sizeof(dropped));
        if (count == 0 || count == IO_FAILED) {
            connection_close(connection, CLOSE_FINISHED);
            return;
        }
        connection->heard |= count > 0;
    }
}

void linger_expire(struct connection *connection)
{
    if (connection->heard && ++connection->linger_rounds < MAX_ROUNDS) {
        connection->heard = false;
        connection_restart_deadline(connection, DEADLINE_LINGER);
    } else {
        connection_close(connection, CLOSE_FINISHED);
    }
}

void linger_close_all(struct connections *all)
{
    while (!TAILQ_EMPTY(&all->lingering))
        connection_close(TAILQ_FIRST(&all->lingering), CLOSE_FINISHED);
    connections_end_pass(all);
}
