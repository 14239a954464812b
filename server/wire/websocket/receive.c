/* Reads a client's frames: messages go to the exchange's inbox, and control frames are answered. */
#include "server/wire/websocket/session.h"

/* A payload with this much to come is read straight into the inbox, a slice at a time, so that it
 * is unmasked while it is in the cache. */
#define LONG_PAYLOAD_BYTES ((size_t)4096)
#define SLICE_BYTES ((size_t)256 * 1024)

/* A client is not read while this many bytes of pongs wait for it. */
#define PONG_BYTES ((size_t)4096)

enum take {
    TAKE_MOVED,
    TAKE_NEEDS_BYTES,
    TAKE_PAUSED, /* for the handler, for room or for the client to read; or for good */
};

static enum take fail(struct websocket_session *session, const struct websocket_close *fault)
{
    websocket_stop(session, STOP_FAULT, *fault);
    return TAKE_PAUSED;
}

/* `out` is the inbox's space, or anywhere if there is no exchange. */
static enum take unmask(struct websocket_session *session, char *out, struct span masked)
{
    const struct websocket_close *fault = websocket_read_payload(&session->reader, out, masked);

    if (fault != NULL)
        return fail(session, fault);
    if (session->exchange == NULL)
        return TAKE_MOVED;

    if (masked.size > 0)
        connection_note_progress(session->connection);
    inbox_add(session->exchange, masked.size);
    if (!session->reader.is_in_message)
        inbox_end(session->exchange);
    return TAKE_MOVED;
}

static enum take take_payload(struct websocket_session *session, struct span *input)
{
    char dropped[LONG_PAYLOAD_BYTES];
    struct iovec space = {dropped, sizeof(dropped)};
    size_t size = MIN(input->size, session->reader.frame_left);

    if (session->exchange != NULL && size > 0)
        space = inbox_space(session->exchange);
    if (space.iov_len == 0)
        return TAKE_PAUSED;

    struct span masked = {input->data, MIN(size, space.iov_len)};
    *input = span_after(*input, masked.size);
    return unmask(session, space.iov_base, masked);
}

/* A message that is whole already costs a drain no wait. */
static bool begin_message(struct websocket_session *session, const struct websocket_frame *frame,
                          size_t available)
{
    bool is_at_hand = frame->is_final && frame->size <= available;

    return (is_at_hand || !websocket_stop_for_drain(session, true)) &&
           inbox_begin(session->exchange,
                       frame->opcode == WEBSOCKET_TEXT ? TPOOLD_TEXT : TPOOLD_BINARY,
                       frame->is_final ? (int64_t)frame->size : HEAD_LENGTH_UNKNOWN, is_at_hand);
}

static enum take take_close(struct websocket_session *session, struct span payload)
{
    unsigned code = 0;
    const struct websocket_close *fault = websocket_read_close(payload, &code);

    if (fault != NULL)
        return fail(session, fault);
    websocket_stop(session, STOP_BY_CLIENT, (struct websocket_close){code, ""});
    return TAKE_PAUSED;
}

static enum take take_control(struct websocket_session *session,
                              const struct websocket_frame *frame, struct span *input)
{
    char pong[WEBSOCKET_CONTROL_FRAME_MAX];

    if (input->size < frame->head_size + frame->size)
        return TAKE_NEEDS_BYTES;
    if (session->control.size >= PONG_BYTES)
        return TAKE_PAUSED;

    char *payload = websocket_put_head(pong, WEBSOCKET_PONG, frame->size);
    websocket_read_control(frame, payload, input->data + frame->head_size);
    *input = span_after(*input, frame->head_size + frame->size);
    if (frame->opcode == WEBSOCKET_CLOSE)
        return take_close(session, (struct span){payload, frame->size});
    if (frame->opcode == WEBSOCKET_PING && session->exchange != NULL &&
        !buffer_append(&session->control, pong, (size_t)(payload - pong) + frame->size)) {
        exchange_refuse(session->exchange, exchange_no_memory);
        return TAKE_PAUSED;
    }
    return TAKE_MOVED;
}

static enum take take_frame(struct websocket_session *session, struct span *input)
{
    struct exchange *exchange = session->exchange;
    struct websocket_frame frame;
    const struct websocket_close *fault =
        websocket_read_head(&session->reader, *input,
                            exchange != NULL ? exchange_body_limit(exchange) : UINT64_MAX, &frame);

    if (fault != NULL)
        return fail(session, fault);
    if (frame.head_size == 0)
        return TAKE_NEEDS_BYTES;
    if (websocket_is_control(&frame))
        return take_control(session, &frame, input);
    if (exchange != NULL && frame.opcode != WEBSOCKET_CONTINUATION &&
        !begin_message(session, &frame, input->size - frame.head_size))
        return TAKE_PAUSED;

    websocket_begin_frame(&session->reader, &frame);
    *input = span_after(*input, frame.head_size);
    return take_payload(session, input);
}

static enum take take_all(struct websocket_session *session, struct span *input)
{
    enum take result = TAKE_MOVED;

    while (result == TAKE_MOVED && input->size > 0)
        result = session->reader.frame_left > 0 ? take_payload(session, input)
                                                : take_frame(session, input);
    return result;
}

static enum progress note_no_bytes(struct websocket_session *session, ssize_t count)
{
    if (count == IO_AGAIN)
        return PROGRESS_STUCK;
    websocket_stop(session, STOP_END_OF_INPUT, session->close);
    return PROGRESS_MOVED;
}

static enum progress read_payload(struct websocket_session *session)
{
    struct iovec space = inbox_space(session->exchange);
    if (space.iov_len == 0)
        return exchange_is_refused(session->exchange) ? PROGRESS_MOVED : PROGRESS_STUCK;

    size_t size = MIN(MIN(space.iov_len, SLICE_BYTES), session->reader.frame_left);
    ssize_t count = connection_read(session->connection, space.iov_base, size);
    if (count <= 0)
        return note_no_bytes(session, count);
    session->received += (size_t)count;
    unmask(session, space.iov_base, (struct span){space.iov_base, (size_t)count});
    return PROGRESS_MOVED;
}

/* What the session has kept by now is less than a head or a control frame. What cannot be taken of
 * this read must be kept too, so it is small unless memory is plentiful. */
static enum progress read_frames(struct websocket_session *session)
{
    char *bytes = CONTAINER_OF(wire_of(session->connection), struct websocket, wire)->input;
    struct buffer *kept = &session->input;
    bool is_plentiful = budget_is_little_used(kept->budget) &&
                        budget_room(kept->budget) >= 8 * WEBSOCKET_READ_BYTES;
    size_t room = is_plentiful ? WEBSOCKET_READ_BYTES : BUDGET_SMALL_BYTES;
    ssize_t count = connection_read(session->connection, bytes + kept->size, room - kept->size);
    if (count <= 0)
        return note_no_bytes(session, count);

    struct span input = {bytes, kept->size + (size_t)count};
    session->received += (size_t)count;
    if (kept->size > 0) {
        memcpy(bytes, kept->data, kept->size);
        buffer_free(kept);
    }
    if (!session->reader.is_in_message && session->stop == STOP_NONE)
        connection_note_progress(session->connection);
    take_all(session, &input);
    if (!buffer_append(kept, input.data, input.size))
        return connection_close(session->connection, CLOSE_NO_MEMORY);
    return PROGRESS_MOVED;
}

static enum take take_kept(struct websocket_session *session)
{
    struct buffer *kept = &session->input;
    struct span input = buffer_span(kept);
    enum websocket_stop stop = session->stop;
    enum take result = take_all(session, &input);

    if (input.size == kept->size)
        return session->stop != stop ? TAKE_MOVED : result;
    if (input.size == 0)
        buffer_free(kept);
    else
        buffer_remove(kept, 0, kept->size - input.size);
    return TAKE_MOVED;
}

enum progress websocket_receive(struct websocket_session *session)
{
    struct connection *connection = session->connection;
    struct exchange *exchange = session->exchange;

    if (session->stop != (exchange != NULL ? STOP_NONE : STOP_BY_SERVER))
        return PROGRESS_STUCK;

    enum take result = session->input.size > 0 ? take_kept(session) : TAKE_NEEDS_BYTES;
    if (result == TAKE_MOVED || (exchange != NULL && exchange_is_refused(exchange)))
        return PROGRESS_MOVED;
    if (result == TAKE_PAUSED || !connection_has_input(connection) || !connection_admit(connection))
        return PROGRESS_STUCK;
    if (exchange != NULL && session->reader.frame_left >= LONG_PAYLOAD_BYTES)
        return read_payload(session);
    return read_frames(session);
}
