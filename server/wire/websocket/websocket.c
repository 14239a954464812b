/* What each event of a connection or an exchange means for a session. */
#include "server/wire/websocket/websocket.h"

#include <stdlib.h>

#include "server/exchange/inbox.h"
#include "server/wire/websocket/receive.h"
#include "server/wire/websocket/send.h"

struct websocket {
    struct protocol protocol;
    struct exchange_wire wire;
    struct budget overdraft; /* so that a Close can say that the budget is spent */
};

struct websocket_exchange {
    struct exchange exchange;
    struct connection *connection;
};

static struct websocket_exchange *websocket_exchange_of(struct exchange *exchange)
{
    return CONTAINER_OF(exchange, struct websocket_exchange, exchange);
}

static enum deadline deadline_of(const struct websocket_session *session)
{
    const struct exchange *exchange = session->exchange;

    if (exchange == NULL)
        return DEADLINE_LINGER;
    if (session->stop != STOP_NONE)
        return inbox_is_being_read(exchange) ? DEADLINE_NONE : DEADLINE_IO;
    if (session->reader.is_in_message ||
        (connection_is_orphan(session->connection) && !inbox_is_being_read(exchange)))
        return DEADLINE_IO;
    return inbox_is_awaited(exchange) ? DEADLINE_ECHO : DEADLINE_NONE;
}

/* Nothing more can be done now. Output that is blocked has its deadline already. */
static void rest(struct websocket_session *session)
{
    struct connection *connection = session->connection;
    bool starts_anew = session->has_progressed && session->stop == STOP_NONE;

    session->has_progressed = false;
    if (session->is_flushing)
        return;
    if (session->exchange == NULL && session->stop != STOP_BY_SERVER)
        connection_linger(connection);
    else if (starts_anew)
        connection_restart_deadline(connection, deadline_of(session));
    else
        connection_keep_deadline(connection, deadline_of(session));
}

static bool offer_messages(struct websocket_session *session)
{
    if (session->exchange == NULL || !inbox_offer(session->exchange))
        return false;
    if (exchange_seems_brief(session->exchange))
        connection_expect_write(session->connection);
    return true;
}

static enum progress advance_once(struct websocket_session *session)
{
    enum progress result = websocket_send(session);

    if (result != PROGRESS_STUCK)
        return result;
    result = websocket_receive(session);
    if (result == PROGRESS_CLOSED)
        return result;
    if (offer_messages(session))
        result = PROGRESS_MOVED;
    if (!session->reader.is_in_message &&
        websocket_stop_for_drain(session, session->input.size > 0))
        result = PROGRESS_MOVED;
    return result;
}

static void advance(struct connection *connection)
{
    enum progress result;

    while ((result = advance_once(connection->session)) == PROGRESS_MOVED) {
    }
    if (result == PROGRESS_STUCK)
        rest(connection->session);
}

static enum progress expire_session(struct websocket_session *session)
{
    static const struct exchange_refusal stalled = {
        REFUSAL_CLIENT_TIMEOUT, 408, "a message stalled for longer than --io-timeout"};
    static const struct websocket_close quiet = {WEBSOCKET_GOING_AWAY,
                                                 "quiet for longer than --echo-idle-timeout"};
    struct exchange *exchange = session->exchange;

    if (session->is_flushing)
        return websocket_abandon(session, CLOSE_STALLED);
    if (exchange == NULL) {
        connection_linger(session->connection);
        return PROGRESS_CLOSED;
    }
    if (session->stop != STOP_NONE)
        return websocket_let_go(session);
    if (connection_is_orphan(session->connection))
        return websocket_abandon(session, CLOSE_BROKEN);
    if (session->reader.is_in_message)
        exchange_refuse(exchange, inbox_lacks_room(exchange) ? exchange_no_memory : stalled);
    else if (inbox_is_awaited(exchange))
        websocket_stop(session, STOP_BY_SERVER, quiet);
    return PROGRESS_MOVED;
}

static void expire(struct connection *connection)
{
    if (expire_session(connection->session) == PROGRESS_MOVED)
        connection_resume(connection);
}

static bool outlasts_peer(const struct connection *connection)
{
    const struct websocket_session *session = connection->session;

    return session != NULL && session->exchange != NULL && inbox_has_reader(session->exchange);
}

static void count_open(const struct connection *connection, int change)
{
    stats_add(&connection->protocol->service->gauges->websockets, (uint64_t)change);
}

static void open_session(struct connection *connection, struct span leftover)
{
    struct websocket *websocket = CONTAINER_OF(connection->protocol, struct websocket, protocol);
    struct exchange *exchange = connection->session;
    struct websocket_session *session = malloc(sizeof(*session));

    exchange_move(exchange, &websocket->wire);
    websocket_exchange_of(exchange)->connection = connection;
    connection->session = session;
    if (session == NULL) {
        exchange_refuse(exchange, exchange_no_memory);
        exchange_detach(exchange);
        connection_close(connection, CLOSE_NO_MEMORY);
        return;
    }

    *session = (struct websocket_session){
        .connection = connection,
        .exchange = exchange,
        .input.budget = websocket->wire.all->budget,
        .control.budget = &websocket->overdraft,
        .close = {WEBSOCKET_NORMAL, ""},
    };
    count_open(connection, 1);
    connection_keep_deadline(connection, DEADLINE_NONE);
    if (buffer_append(&session->input, leftover.data, leftover.size))
        websocket_note_written(session);
    else
        connection_close(connection, CLOSE_NO_MEMORY);
}

static void close_session(struct connection *connection, enum close_reason reason)
{
    struct websocket_session *session = connection->session;
    if (session == NULL)
        return;

    if (session->exchange != NULL) {
        exchange_note_close(session->exchange, reason);
        exchange_detach(session->exchange);
    }
    count_open(connection, -1);
    buffer_free(&session->input);
    buffer_free(&session->control);
    free(session);
    connection->session = NULL;
}

static void wake(struct exchange *exchange)
{
    connection_resume(websocket_exchange_of(exchange)->connection);
}

static void release(struct exchange *exchange)
{
    connection_drop(websocket_exchange_of(exchange)->connection);
}

struct protocol *websocket_new(struct exchanges *all)
{
    struct websocket *websocket = malloc(sizeof(*websocket));
    if (websocket == NULL)
        return NULL;

    *websocket = (struct websocket){
        .protocol = {.service = all->service,
                     .class = all->class,
                     .open = open_session,
                     .advance = advance,
                     .expire = expire,
                     .outlasts_peer = outlasts_peer,
                     .close = close_session},
        .wire = {.all = all,
                 .size = sizeof(struct websocket_exchange),
                 .wake = wake,
                 .release = release},
        .overdraft = {.whole = all->budget, .may_overdraw = true},
    };
    return &websocket->protocol;
}
