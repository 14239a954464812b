#include "server/net/connections.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

int connections_init(struct connections *all, struct service *service)
{
    *all = (struct connections){.service = service};
    TAILQ_INIT(&all->open);
    TAILQ_INIT(&all->lingering);
    TAILQ_INIT(&all->closed);
    return deadlines_init(all);
}

/* Admin may use the others' room too, but they may not use its reserve. */
bool connections_have_room(const struct connections *all, bool has_reserve)
{
    size_t reserved = MIN(all->admin_count, CONFIG_ADMIN_CONNECTIONS);

    return (has_reserve && reserved < CONFIG_ADMIN_CONNECTIONS) ||
           all->count + all->admin_count - reserved < all->service->config->max_connections;
}

static void count(struct connection *connection, int change)
{
    struct connections *all = connection->all;

    *(connection->protocol->class.has_reserve ? &all->admin_count : &all->count) += (size_t)change;
    stats_set(&all->service->gauges->connections, all->count);
}

static void report_no_memory(struct connections *all)
{
    report_limited(&all->memory_limit, TPOOL_LOG_ERROR, "closing a connection: out of memory");
}

void connections_add(struct connections *all, int fd, const union peer_address *address,
                     struct protocol *protocol, struct transport_source *source)
{
    struct service *service = all->service;
    struct connection *connection = malloc(sizeof(*connection));
    if (connection == NULL) {
        report_no_memory(all);
        close(fd);
        return;
    }

    *connection = (struct connection){
        .protocol = protocol,
        .peer = {.connection_id = ++all->last_id, .address = *address},
        .socket = {.fd = fd, .transport = &socket_transport},
        .all = all,
        .turn.run = connection_take_turn,
        .stage = service->config->proxy_protocol && protocol->class.is_proxied ? STAGE_PROXY
                                                                               : STAGE_HANDSHAKE,
    };
    TAILQ_INSERT_TAIL(&all->open, connection, link);
    count(connection, 1);
    stats_add(&service->counters->accepted, protocol->class.is_counted);
    deadline_attach(connection);

    if (connection_watch(connection, false) != 0 ||
        (source != NULL && source->attach(source, &connection->socket, &service->budget) != 0)) {
        connection_close(connection, CLOSE_NO_MEMORY);
        return;
    }
    connection_restart_deadline(connection, DEADLINE_FRESH);
    connection_take_turn(&connection->turn);
}

void connections_withdraw(struct connection *connection, enum stage next, enum close_reason reason)
{
    struct connections *all = connection->all;
    enum stage stage = connection->stage;

    connection->stage = next;
    turns_cancel(&connection->turn);
    if (stage == STAGE_LINGER) {
        TAILQ_REMOVE(&all->lingering, connection, link);
        all->lingering_count--;
    } else {
        TAILQ_REMOVE(&all->open, connection, link);
    }
    if (stage == STAGE_OPEN)
        connection->protocol->close(connection, reason);
}

static const char *describe(enum close_reason reason)
{
    static const char *const words[] = {
        [CLOSE_FINISHED] = "finished",       [CLOSE_QUIET] = "quiet for too long",
        [CLOSE_REFUSED] = "refused",         [CLOSE_BROKEN] = "reset by the peer",
        [CLOSE_NO_MEMORY] = "out of memory", [CLOSE_STALLED] = "stalled for too long",
        [CLOSE_ABORTED] = "aborted",         [CLOSE_DRAIN_TIMEOUT] = "cut at --drain-timeout",
    };
    return words[reason];
}

static void say_goodbye(struct connection *connection, enum close_reason reason)
{
    struct socket *socket = &connection->socket;

    if (reason == CLOSE_STALLED || reason == CLOSE_ABORTED)
        connection_reset_if_cut(connection, true);
    else if (connection_is_open(connection) && reason != CLOSE_BROKEN)
        socket->transport->finish(socket);
}

void connection_close(struct connection *connection, enum close_reason reason)
{
    if (connection->stage == STAGE_CLOSED)
        return;

    if (reason == CLOSE_NO_MEMORY)
        report_no_memory(connection->all);
    report(TPOOL_LOG_DEBUG, "closed connection %" PRIu64 ": %s", connection->peer.connection_id,
           describe(reason));
    say_goodbye(connection, reason);
    event_del(&connection->io);
    event_del(&connection->timer);
    close(connection->socket.fd);
    count(connection, -1);

    connection_hold(connection);
    connections_withdraw(connection, STAGE_CLOSED, reason);
    connection_drop(connection);
}

void connection_hold(struct connection *connection)
{
    connection->holds++;
}

void connection_drop(struct connection *connection)
{
    assert(connection->holds > 0);
    if (--connection->holds == 0 && connection->stage == STAGE_CLOSED)
        TAILQ_INSERT_TAIL(&connection->all->closed, connection, link);
}

void connections_end_pass(struct connections *all)
{
    struct connection *connection = TAILQ_FIRST(&all->closed);

    all->pass_bytes = 0;
    all->handshake_ns = 0;
    while (connection != NULL) {
        struct connection *next = TAILQ_NEXT(connection, link);
        connection->socket.transport->release(&connection->socket);
        free(connection);
        connection = next;
    }
    TAILQ_INIT(&all->closed);
}
