/* Giving up a connection's socket, and then its memory. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/net/state.h"

void close_report_no_memory(struct connections *all)
{
    report_limited(&all->memory_limit, TPOOL_LOG_ERROR, "closing a connection: out of memory");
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

static struct connection_list *list_for(struct connections *all, enum stage stage)
{
    return stage == STAGE_LINGER ? &all->lingering : &all->open;
}

void close_enter_stage(struct connection *connection, enum stage next, enum close_reason reason)
{
    struct connections *all = connection->all;
    enum stage stage = connection->stage;

    if (reason == CLOSE_NO_MEMORY)
        close_report_no_memory(all);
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

void close_now(struct connection *connection, enum close_reason reason)
{
    struct connections *all = connection->all;

    if (connection->stage == STAGE_CLOSED)
        return;

    report(TPOOL_LOG_DEBUG, "closed connection %" PRIu64 ": %s", connection->peer.connection_id,
           describe(reason));
    event_del(&connection->io);
    alarm_cancel(&connection->alarm);
    resets_forget(connection);
    close(connection->socket.fd);
    --*connection_count(connection);
    stats_set(&all->service->gauges->connections, all->count);

    connection_hold(connection);
    close_enter_stage(connection, STAGE_CLOSED, reason);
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

void close_end_pass(struct connections *all)
{
    struct connection *connection = TAILQ_FIRST(&all->closed);

    while (connection != NULL) {
        struct connection *next = TAILQ_NEXT(connection, link);
        connection->socket.transport->release(&connection->socket);
        free(connection);
        connection = next;
    }
    TAILQ_INIT(&all->closed);
}
