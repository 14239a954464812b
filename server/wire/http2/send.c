/* The frames that leave. They are gathered in the process's buffer, and what one write does not
 * take is copied to the session. So a reply counts as written once its frames are gathered. */
#include "server/wire/http2/session.h"

#include <stdlib.h>

#include "proto/http_reply.h"

/* What of `part` lies in the `*size` bytes from `*offset`. Moves those on to the next part. */
static struct span take_part(struct span part, size_t *offset, size_t *size)
{
    size_t skipped = MIN(*offset, part.size);

    part = span_after(part, skipped);
    part.size = MIN(part.size, *size);
    *offset -= skipped;
    *size -= part.size;
    return part;
}

static int on_data(nghttp2_session *frames, nghttp2_frame *frame, const uint8_t *head, size_t size,
                   nghttp2_data_source *source, void *context)
{
    struct http2_session *session = context;
    struct http2 *http2 = http2_of(session->connection);
    struct http2_stream *stream = http2_stream_find(session, frame->hd.stream_id);
    const struct reply *reply = stream->output;
    char *out = http2->output + http2->output_size;
    size_t offset = stream->sent;

    (void)frames;
    (void)source;
    http2->output_size += HTTP2_FRAME_HEAD_BYTES + size;
    session->sent += size;
    stream->sent += size;
    exchange_sent(&stream->exchange, size);

    out = span_put(out, (struct span){(const char *)head, HTTP2_FRAME_HEAD_BYTES});
    out = span_put(out, take_part(buffer_span(&reply->body), &offset, &size));
    span_put(out, take_part(reply->borrowed, &offset, &size));
    return http2->output_size < http2->output_limit ? 0 : NGHTTP2_ERR_PAUSE;
}

static int note_stream_frame(struct http2_session *session, const nghttp2_frame_hd *frame)
{
    struct http2_stream *stream = http2_stream_find(session, frame->stream_id);
    bool is_early =
        (frame->flags & NGHTTP2_FLAG_END_STREAM) &&
        (stream == NULL || (!stream->has_input_ended && !http2_stream_would_linger(stream))) &&
        nghttp2_session_get_stream_remote_close(session->frames, frame->stream_id) == 0;

    http2_note_work(session);
    if (stream != NULL && frame->type == NGHTTP2_DATA &&
        stream->sent < reply_size(stream->output)) {
        stream->stall_ns = 0;
        if (stream->list == STREAM_RESTING)
            http2_stream_move(stream, STREAM_SENDING);
    } else if (stream != NULL) {
        http2_reply_note_part(stream);
    }
    return is_early ? nghttp2_submit_rst_stream(session->frames, 0, frame->stream_id, 0) : 0;
}

/* The answer to a PING behind the warning shows that the client has seen that. But none follows a
 * last reply, which a client that takes no frame after a GOAWAY would lose with it. */
static int on_frame(nghttp2_session *frames, const nghttp2_frame *frame, void *context)
{
    struct http2_session *session = context;

    if (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA)
        return note_stream_frame(session, &frame->hd);
    if (frame->hd.type == NGHTTP2_GOAWAY && session->phase == HTTP2_WARNED &&
        session->stream_count > 0)
        return nghttp2_submit_ping(frames, 0, NULL);
    return 0;
}

void http2_set_send_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_send_data_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame);
}

/* A GOAWAY shares the write of the last reply, or the client might open a stream between them. */
static ssize_t next_frames(struct http2_session *session, const uint8_t **bytes)
{
    enum http2_phase phase = session->phase;
    ssize_t size = nghttp2_session_mem_send(session->frames, bytes);

    if (size == 0)
        http2_say_goodbye(session);
    return size == 0 && session->phase != phase ? nghttp2_session_mem_send(session->frames, bytes)
                                                : size;
}

/* When memory is short, a write that falls short must leave little behind. */
static bool gather(struct http2_session *session)
{
    struct http2 *http2 = http2_of(session->connection);
    bool has_room = budget_room(http2->memory.budget) >= sizeof(http2->output);

    http2->output_size = 0;
    http2->output_limit = has_room ? HTTP2_WRITE_BYTES : HTTP2_PAYLOAD_BYTES / 4;
    while (http2->output_size < http2->output_limit) {
        const uint8_t *bytes = NULL;
        ssize_t size = next_frames(session, &bytes);
        if (size <= 0)
            return size == 0;
        memcpy(http2->output + http2->output_size, bytes, (size_t)size);
        http2->output_size += (size_t)size;
    }
    return true;
}

static enum progress send_backlog(struct http2_session *session)
{
    if (connection_send(session->connection, &session->unsent, 1) != 0)
        return PROGRESS_STUCK;
    http2_drop_backlog(session);
    return PROGRESS_MOVED;
}

/* --max-buffered counts it but cannot refuse it, as all of the connection's streams would fail. */
static enum progress keep_backlog(struct http2_session *session, struct iovec rest)
{
    session->backlog = malloc(MAX(rest.iov_len, 1));
    if (session->backlog == NULL)
        return http2_close(session, CLOSE_NO_MEMORY);

    session->backlog_size = rest.iov_len;
    budget_overdraw(http2_of(session->connection)->memory.budget, rest.iov_len);
    session->unsent =
        (struct iovec){memcpy(session->backlog, rest.iov_base, rest.iov_len), rest.iov_len};
    return PROGRESS_STUCK;
}

enum progress http2_send(struct http2_session *session)
{
    struct http2 *http2 = http2_of(session->connection);

    if (session->backlog != NULL)
        return send_backlog(session);
    if (session->fault != REPLY_WHOLE || connection_is_gone(session->connection))
        return PROGRESS_STUCK;
    if (!gather(session))
        return http2_close(session, CLOSE_NO_MEMORY);
    if (http2->output_size == 0)
        return PROGRESS_STUCK;

    struct iovec bytes = {http2->output, http2->output_size};
    if (connection_send(session->connection, &bytes, 1) != 0)
        return keep_backlog(session, bytes);
    return http2->output_size < http2->output_limit ? PROGRESS_STUCK : PROGRESS_MOVED;
}
