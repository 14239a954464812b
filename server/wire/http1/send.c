/* Writes what a session's exchanges have to say, in order, and acts on how each reply ends. */
#include "server/wire/http1/session.h"

#define JOIN_BYTES 8192

/* One write: what goes ahead, and a frame for each of the first `frame_count` exchanges. */
struct write {
    struct iovec parts[1 + SESSION_BATCH * FRAME_PARTS];
    int count;
    int frame_count;
    size_t size;
};

static struct frame *frame_of(struct session *session, struct http1_exchange *request)
{
    return exchange_is_refused(&request->exchange) ? &session->refusal : &request->frame;
}

/* A pool thread may be using the exchange's own frame. Every refusal ends the connection. */
static RARE bool frame_refusal(struct session *session, struct http1_exchange *request)
{
    struct frame_terms terms = {.minor_version = 1, .is_head = request->terms.is_head};

    if (session->has_refusal)
        return true;
    session->has_refusal = true;
    return frame_reply(&session->refusal, exchange_output(&request->exchange), terms,
                       &session->refusal_bytes);
}

static bool ends_connection(const struct reply *reply, const struct frame *frame)
{
    return reply->is_last && (reply->ending != REPLY_WHOLE || !frame->keep_alive);
}

static void begin_frame(struct session *session, const struct reply *reply, struct frame *frame)
{
    if (frame->size > 0 && session->early_bytes > 0) {
        frame->sent = session->early_bytes;
        session->early_bytes = 0;
    }
    if (!reply->has_head)
        return;
    session->is_in_chunks = frame->chunked;
    if (!frame->delimited && !session->is_undelimited) {
        session->is_undelimited = true;
        connection_reset_if_cut(session->connection, true);
    }
}

static bool gather(struct session *session, struct write *write)
{
    write->parts[0] = session->ahead;
    write->count = session->ahead.iov_len > 0;
    write->frame_count = 0;
    write->size = session->ahead.iov_len;

    for (struct http1_exchange *request = session->first; request; request = request->next) {
        const struct reply *reply = exchange_output(&request->exchange);
        if (reply == NULL)
            break;
        if (exchange_is_refused(&request->exchange) && !frame_refusal(session, request))
            return false;

        struct frame *frame = frame_of(session, request);
        begin_frame(session, reply, frame);
        write->count += frame_rest(frame, write->parts + write->count);
        write->size += frame->size - frame->sent;
        write->frame_count++;
        if (ends_connection(reply, frame) && reply_is_whole(reply))
            connection_expect_close(session->connection);
        if (!reply->is_last || ends_connection(reply, frame))
            break;
    }
    return true;
}

/* A client that asked for the close sends no more, and a small reply has left by the time that a
 * stray byte could turn the close into a reset. */
static bool may_skip_lingering(const struct session *session, const struct http1_exchange *request)
{
    return request->asks_to_close && !exchange_is_refused(&request->exchange) &&
           !session->is_undelimited && session->expects == INPUT_HEAD &&
           session_unused(session).size == 0 && !connection_has_input(session->connection) &&
           exchange_bytes_sent(&request->exchange) <= BUDGET_SMALL_BYTES;
}

static NEVER_INLINE enum progress end_connection(struct session *session, enum reply_ending ending)
{
    bool is_unfinished = ending >= REPLY_CUT && ending != REPLY_HANG;

    /* Where the close marks the body's end, only a reset shows that the body is unfinished. */
    if (ending == REPLY_RESET || (is_unfinished && session->is_undelimited))
        return session_close(session, CLOSE_ABORTED);
    if (ending != REPLY_HANG && may_skip_lingering(session, session->first))
        return session_close(session, CLOSE_FINISHED);
    if (ending != REPLY_HANG)
        return session_linger(session);

    exchange_detach(session_take_exchange(session));
    while (session->first != NULL)
        exchange_drop(session_take_exchange(session));
    session->expects = INPUT_IGNORED;
    return PROGRESS_MOVED;
}

/* The first exchange's output has been sent. */
static enum progress move_on(struct session *session)
{
    struct http1_exchange *request = session->first;
    const struct reply *reply = exchange_output(&request->exchange);
    enum reply_ending ending = reply->ending;
    bool is_final = ends_connection(reply, frame_of(session, request));

    if (reply_is_websocket(reply))
        return session_switch(session, http1_of(session->connection)->successors.websocket);
    exchange_written(&request->exchange);
    connection_note_progress(session->connection);
    if (is_final)
        return end_connection(session, ending);
    if (!exchange_is_done(&request->exchange))
        return PROGRESS_MOVED;

    exchange_detach(session_take_exchange(session));
    if (session->expects == INPUT_BODY && session->first == NULL && !http1_body_give_up(session))
        return session_linger(session);
    return PROGRESS_MOVED;
}

/* Shares out the bytes that were sent. The last frame is written only once the transport holds none
 * of it. */
static enum progress account(struct session *session, int frame_count, size_t sent, bool is_out)
{
    size_t size = MIN(sent, session->ahead.iov_len);

    if (size > 0)
        session->ahead =
            (struct iovec){(char *)session->ahead.iov_base + size, session->ahead.iov_len - size};
    for (sent -= size; frame_count > 0; sent -= size) {
        struct exchange *exchange = &session->first->exchange;
        struct frame *frame = frame_of(session, session->first);

        size = MIN(sent, frame->size - frame->sent);
        if (size > 0)
            exchange_sent(exchange, frame_advance(frame, size, exchange_output(exchange)));
        if (frame->sent < frame->size || (--frame_count == 0 && !is_out))
            break;
        if (move_on(session) == PROGRESS_CLOSED)
            return PROGRESS_CLOSED;
    }
    return is_out && http1_has_output(session) ? PROGRESS_MOVED : PROGRESS_STUCK;
}

/* The kernel spends more on each part of a write than a copy of a small one takes. */
static void join_parts(struct write *write, char joined[JOIN_BYTES])
{
    char *end = joined;

    for (int i = 0; i < write->count; i++)
        end = mempcpy(end, write->parts[i].iov_base, write->parts[i].iov_len);
    write->parts[0] = (struct iovec){joined, write->size};
    write->count = 1;
}

static enum progress write_out(struct session *session, struct write *write)
{
    char joined[JOIN_BYTES];

    if (write->count > 1 && write->size <= sizeof(joined))
        join_parts(write, joined);

    int result = connection_send(session->connection, write->parts, write->count);
    size_t sent = write->size;

    for (int i = 0; result != 0 && i < write->count; i++)
        sent -= write->parts[i].iov_len;
    return account(session, write->frame_count, sent, result == 0);
}

/* A reply that the server cuts must not wait for a client that takes nothing. */
static bool is_cut(const struct http1_exchange *request)
{
    return request != NULL && exchange_is_refused(&request->exchange) &&
           exchange_output(&request->exchange)->status == 0;
}

enum progress http1_send(struct session *session)
{
    struct stats_gauges *gauges = session->connection->protocol->service->gauges;
    struct write write;

    if (is_cut(session->first))
        return move_on(session);
    if (!gather(session, &write))
        return session_close(session, CLOSE_NO_MEMORY);

    stats_mark_send(gauges);
    enum progress result = write_out(session, &write);
    stats_mark_send(gauges);
    return result;
}
