/* What each event of a connection or an exchange means for a session. */
#include "server/wire/websocket/websocket.h"

#include <stdlib.h>

#include "server/base/spares.h"
#include "server/wire/websocket/session.h"

static enum progress advance(struct connection *connection)
{
    struct websocket_session *session = connection->session;
    enum progress result = websocket_send(session);

    if (result != PROGRESS_STUCK)
        return result;
    result = websocket_receive(session);
    if (result == PROGRESS_CLOSED)
        return result;
    if (session->exchange != NULL && inbox_offer(session->exchange))
        result = PROGRESS_MOVED;
    if (service_is_draining(connection->protocol->service) && !session->reader.is_in_message &&
        websocket_stop_for_drain(session, session->input.size > 0))
        result = PROGRESS_MOVED;
    if (result == PROGRESS_STUCK && session->exchange == NULL && session->stop != STOP_BY_SERVER &&
        !connection->is_flushing)
        return connection_linger(connection);
    return result;
}

static enum deadline rest(struct connection *connection)
{
    const struct websocket_session *session = connection->session;
    const struct exchange *exchange = session->exchange;

    if (exchange == NULL)
        return DEADLINE_LINGER;
    if (session->stop != STOP_NONE)
        return inbox_is_being_read(exchange) ? DEADLINE_NONE : DEADLINE_IO;
    if (session->reader.is_in_message ||
        (connection_is_gone(connection) && !inbox_is_being_read(exchange)))
        return DEADLINE_IO;
    return exchange_awaits_input(exchange) ? DEADLINE_ECHO : DEADLINE_NONE;
}

static enum progress expire(struct connection *connection)
{
    static const struct exchange_refusal stalled = {
        REFUSAL_CLIENT_TIMEOUT, 408, "a message stalled for longer than --io-timeout"};
    static const struct websocket_close quiet = {WEBSOCKET_GOING_AWAY,
                                                 "quiet for longer than --echo-idle-timeout"};
    struct websocket_session *session = connection->session;
    struct exchange *exchange = session->exchange;

    if (exchange == NULL)
        return connection_linger(connection);
    if (session->stop != STOP_NONE)
        return websocket_let_go(session);
    if (connection_is_gone(connection))
        return connection_close(connection, CLOSE_BROKEN);
    if (session->reader.is_in_message)
        exchange_refuse(exchange, room_is_awaited(exchange) ? exchange_no_memory : stalled);
    else if (exchange_awaits_input(exchange))
        websocket_stop(session, STOP_BY_SERVER, quiet);
    return PROGRESS_MOVED;
}

/* A handler that reads gets every message that was sent. */
static bool outlasts_client(struct connection *connection)
{
    const struct websocket_session *session = connection->session;

    return session->exchange != NULL && inbox_has_reader(session->exchange);
}

static void count_open(const struct connection *connection, int change)
{
    stats_add(&connection->protocol->service->gauges->websockets, (uint64_t)change);
}

static void take_over(struct exchange *exchange, struct wire *wire)
{
    struct body *body = &exchange->body;

    exchange_move(exchange, &wire->exchanges);
    websocket_exchange_of(exchange)->since_read = 1;
    body_free(body);
    body->has_messages = true;
    body->is_streamed = body->has_ended = exchange->request.input.is_complete = false;
}

static void open_session(struct connection *connection, struct span leftover)
{
    struct exchange *exchange = connection->session;
    struct websocket_session *session = wire_new_session(connection, sizeof(*session));
    if (session == NULL) {
        wire_close_exchange(exchange, CLOSE_NO_MEMORY);
        return;
    }

    take_over(exchange, wire_of(connection));
    *session = (struct websocket_session){
        .connection = connection,
        .exchange = exchange,
        .input.budget = exchange->wire->all->budget,
        .control.budget = wire_overdraft(connection),
        .close = {WEBSOCKET_NORMAL, ""},
    };
    count_open(connection, 1);
    connection_note_progress(connection);
    if (!buffer_append(&session->input, leftover.data, leftover.size))
        connection_close(connection, CLOSE_NO_MEMORY);
}

static void close_session(struct connection *connection, enum close_reason reason)
{
    struct websocket_session *session = connection->session;
    if (session == NULL)
        return;

    if (session->exchange != NULL)
        wire_close_exchange(session->exchange, reason);
    count_open(connection, -1);
    buffer_free(&session->input);
    buffer_free(&session->control);
    wire_free_session(connection, sizeof(*session));
}

struct protocol *websocket_new(struct exchanges *all)
{
    struct websocket *websocket = malloc(sizeof(*websocket));
    if (websocket == NULL)
        return NULL;

    websocket->wire = (struct wire){{.open = open_session,
                                     .advance = advance,
                                     .rest = rest,
                                     .expire = expire,
                                     .outlasts_client = outlasts_client,
                                     .close = close_session},
                                    {.size = sizeof(struct websocket_exchange),
                                     .run = inbox_run_steps,
                                     .before_step = inbox_before_step,
                                     .after_step = inbox_after_step}};
    websocket->buffers = (struct spares){.destroy = spare_buffers_destroy};
    wire_open(&websocket->wire, all);
    exchanges_add_spares(all, &websocket->buffers);
    return &websocket->wire.protocol;
}
