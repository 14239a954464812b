/* Writes a session's control frames and its exchange's output, and moves the exchange on. */
#include "server/wire/websocket/session.h"

static bool has_answered_all(const struct websocket_session *session)
{
    return session->stop != STOP_NONE && inbox_is_settled(session->exchange);
}

static enum progress note_written(struct websocket_session *session)
{
    session->sent = session->counted = 0;
    if (exchange_output(session->exchange)->is_last || has_answered_all(session))
        return websocket_let_go(session);
    exchange_written(session->exchange);
    return PROGRESS_MOVED;
}

static void note_sent(struct websocket_session *session, const struct reply *output, size_t sent)
{
    exchange_sent(session->exchange, sent - session->sent);
    session->sent = sent;
    stats_add(&session->connection->protocol->service->counters->messages_out,
              websocket_count_messages(buffer_span(&output->body), sent, &session->counted));
}

/* Control frames go first, unless that would put them inside a frame of the output. */
static enum progress write_out(struct websocket_session *session, const struct reply *output)
{
    struct connection *connection = session->connection;
    struct buffer *control = &session->control;
    struct span parts[WIRE_MAX_PARTS] = {{control->data, session->sent == 0 ? control->size : 0}};
    size_t sent = session->sent;
    bool was_flushing = connection->is_flushing;

    if (output != NULL) {
        parts[1] = buffer_span(&output->body);
        parts[2] = output->borrowed;
    }

    bool is_out = wire_send(connection, parts, &sent);
    size_t of_control = MIN(sent, parts[0].size);
    if (of_control == control->size)
        buffer_free(control);
    else
        buffer_remove(control, 0, of_control);
    if (output != NULL)
        note_sent(session, output, sent - of_control);

    if (!is_out)
        return PROGRESS_STUCK;
    if (was_flushing)
        connection_note_progress(connection);
    return output != NULL ? note_written(session) : PROGRESS_MOVED;
}

/* The client has gone, but the handler still gets the messages that it sent. Nothing slows that
 * handler now, so one that only writes must be ended. */
static enum progress drop_output(struct websocket_session *session, const struct reply *output)
{
    buffer_free(&session->control);
    if (output == NULL)
        return PROGRESS_MOVED;
    if (output->is_last || !inbox_has_reader(session->exchange) ||
        inbox_is_neglected(session->exchange))
        return connection_close(session->connection, CLOSE_BROKEN);
    return note_written(session);
}

enum progress websocket_send(struct websocket_session *session)
{
    struct exchange *exchange = session->exchange;
    const struct reply *output = exchange != NULL ? exchange_output(exchange) : NULL;

    /* A refusal takes the output away, and a frame that has begun cannot be ended without it. */
    if (exchange != NULL && exchange_is_refused(exchange))
        return session->sent > 0 ? connection_close(session->connection, CLOSE_ABORTED)
                                 : websocket_let_go(session);
    if (exchange != NULL && output == NULL && has_answered_all(session))
        return websocket_let_go(session);
    if (output == NULL && session->control.size == 0 && !session->connection->is_flushing)
        return PROGRESS_STUCK;
    return connection_is_gone(session->connection) ? drop_output(session, output)
                                                   : write_out(session, output);
}
