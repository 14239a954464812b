#include "server/wire/websocket/session.h"

/* More than a read and the transport can hold, beside what the kernel does. */
#define HELD_BYTES (WEBSOCKET_READ_BYTES + (size_t)48 * 1024)

void websocket_stop(struct websocket_session *session, enum websocket_stop why,
                    struct websocket_close close)
{
    session->stop = why;
    session->close = close;
    if (session->exchange == NULL)
        return;
    inbox_drop(session->exchange);
    connection_note_progress(session->connection);
}

/* The end is fixed when the drain is first seen, so that a client cannot put it off. */
static bool has_backlog(struct websocket_session *session, bool has_next)
{
    size_t unread = connection_unread(session->connection);

    if (session->drain_end == 0)
        session->drain_end = session->received + unread + HELD_BYTES;
    return session->received < session->drain_end && inbox_has_reader(session->exchange) &&
           (has_next || unread > 0 || connection_has_input(session->connection));
}

bool websocket_stop_for_drain(struct websocket_session *session, bool has_next)
{
    if (session->stop != STOP_NONE ||
        !service_is_draining(session->connection->protocol->service) ||
        has_backlog(session, has_next))
        return false;
    websocket_stop(session, STOP_BY_SERVER,
                   (struct websocket_close){WEBSOCKET_GOING_AWAY, "the worker is stopping"});
    return true;
}

static struct websocket_close close_for(struct exchange_refusal refusal)
{
    switch (refusal.reason) {
    case REFUSAL_BUFFERS_FULL:
        return (struct websocket_close){WEBSOCKET_TRY_LATER, refusal.cause};
    case REFUSAL_TOO_LARGE:
        return (struct websocket_close){WEBSOCKET_TOO_BIG, refusal.cause};
    case REFUSAL_CLIENT_TIMEOUT:
        return (struct websocket_close){WEBSOCKET_POLICY, refusal.cause};
    default:
        return (struct websocket_close){WEBSOCKET_INTERNAL_ERROR, refusal.cause};
    }
}

static struct exchange_refusal refusal_for(struct websocket_close fault)
{
    if (fault.code == WEBSOCKET_TOO_BIG)
        return (struct exchange_refusal){REFUSAL_TOO_LARGE, 413, fault.reason};
    return (struct exchange_refusal){REFUSAL_BAD_REQUEST, 400, fault.reason};
}

/* Returns whether a Close is still to be sent. */
static bool end_exchange(struct websocket_session *session)
{
    static const struct websocket_close failed = {WEBSOCKET_INTERNAL_ERROR, "the handler failed"};
    struct exchange *exchange = session->exchange;
    const struct reply *output = exchange_output(exchange);
    bool owes_none = output != NULL && (output->has_close || output->ending == REPLY_DROP);

    if (exchange_is_refused(exchange)) {
        session->close = close_for(exchange->outcome.refusal);
    } else if (session->stop == STOP_FAULT) {
        exchange_refuse(exchange, refusal_for(session->close));
    } else if (output != NULL && output->is_last) {
        session->close = reply_is_whole(output) ? session->close : failed;
        exchange_written(exchange);
    } else if (session->stop != STOP_END_OF_INPUT) {
        exchange_finish(exchange);
    }
    exchange_detach(exchange);
    return !owes_none;
}

enum progress websocket_let_go(struct websocket_session *session)
{
    char frame[WEBSOCKET_CONTROL_FRAME_MAX];
    const struct reply *output = exchange_output(session->exchange);
    bool is_dropped = output != NULL && output->ending == REPLY_DROP;
    bool owes_close = end_exchange(session);

    session->exchange = NULL;
    session->stop = session->stop == STOP_NONE ? STOP_BY_SERVER : session->stop;
    if (is_dropped && session->stop == STOP_BY_SERVER)
        session->stop = STOP_FAULT; /* we send no Close, so there is none to wait for */
    if (!owes_close || session->stop == STOP_END_OF_INPUT)
        return PROGRESS_MOVED;

    char *end = websocket_put_close(frame, session->close);
    if (!buffer_append(&session->control, frame, (size_t)(end - frame)))
        return connection_close(session->connection, CLOSE_NO_MEMORY);
    return PROGRESS_MOVED;
}
