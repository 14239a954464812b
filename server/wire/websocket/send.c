#include "server/wire/websocket/send.h"

#include "server/exchange/inbox.h"

enum {
    PART_CONTROL,
    PART_BODY,
    PART_BORROWED,
    PART_COUNT
};

static bool has_answered_all(const struct websocket_session *session)
{
    return session->stop != STOP_NONE && inbox_is_settled(session->exchange);
}

enum progress websocket_note_written(struct websocket_session *session)
{
    session->sent = 0;
    if (exchange_output(session->exchange)->is_last || has_answered_all(session))
        return websocket_let_go(session);
    exchange_written(session->exchange);
    return PROGRESS_MOVED;
}

/* Control frames go first, unless that would put them inside a frame of the output. */
static void gather(const struct websocket_session *session, const struct reply *output,
                   struct iovec parts[PART_COUNT])
{
    if (session->sent == 0)
        parts[PART_CONTROL] = span_iovec(buffer_span(&session->control));
    if (output == NULL)
        return;

    size_t of_body = MIN(session->sent, output->body.size);
    parts[PART_BODY] = span_iovec(span_after(buffer_span(&output->body), of_body));
    parts[PART_BORROWED] = span_iovec(span_after(output->borrowed, session->sent - of_body));
}

static enum progress write_out(struct websocket_session *session, const struct reply *output)
{
    struct buffer *control = &session->control;
    struct iovec parts[PART_COUNT] = {0};

    gather(session, output, parts);
    size_t control_size = parts[PART_CONTROL].iov_len;
    int result = connection_send(session->connection, parts, PART_COUNT);
    if (result == IO_FAILED)
        return PROGRESS_CLOSED;

    if (control_size > 0 && parts[PART_CONTROL].iov_len == 0)
        buffer_free(control);
    else if (control_size > 0)
        buffer_remove(control, 0, control_size - parts[PART_CONTROL].iov_len);
    if (output != NULL) {
        size_t sent = reply_size(output) - parts[PART_BODY].iov_len - parts[PART_BORROWED].iov_len;
        exchange_sent(session->exchange, sent - session->sent);
        session->sent = sent;
    }

    bool was_flushing = session->is_flushing;
    session->is_flushing = result != 0;
    if (session->is_flushing)
        return PROGRESS_STUCK;
    if (was_flushing)
        connection_keep_deadline(session->connection, DEADLINE_NONE);
    return output != NULL ? websocket_note_written(session) : PROGRESS_MOVED;
}

/* The client has gone, but the handler still gets the messages that it sent. Nothing slows that
 * handler now, so one that only writes must be ended. */
static enum progress drop_output(struct websocket_session *session, const struct reply *output)
{
    buffer_free(&session->control);
    session->is_flushing = false;
    if (output == NULL)
        return PROGRESS_MOVED;
    if (output->is_last || inbox_is_neglected(session->exchange))
        return websocket_abandon(session, CLOSE_BROKEN);
    return websocket_note_written(session);
}

enum progress websocket_send(struct websocket_session *session)
{
    struct exchange *exchange = session->exchange;
    const struct reply *output = exchange != NULL ? exchange_output(exchange) : NULL;

    /* A refusal takes the output away, and a frame that has begun cannot be ended without it. */
    if (exchange != NULL && exchange_is_refused(exchange))
        return session->sent > 0 ? websocket_abandon(session, CLOSE_ABORTED)
                                 : websocket_let_go(session);
    if (exchange != NULL && output == NULL && has_answered_all(session))
        return websocket_let_go(session);
    if (output == NULL && session->control.size == 0 && !session->is_flushing)
        return PROGRESS_STUCK;
    return connection_is_orphan(session->connection) ? drop_output(session, output)
                                                     : write_out(session, output);
}
