/* The frames that arrive. They leave the streams that they concern in STREAM_DUE. */
#include "server/wire/http2/session.h"

/* A header block may pass --max-header by this much, and still be refused on its stream alone. */
#define BLOCK_EXCESS_BYTES ((size_t)256 * 1024)

/* Frames that may wait for a client that does not read, beyond a few for each stream. */
#define MAX_QUEUED_FRAMES 1000
#define FRAMES_PER_STREAM 8

/* False for an id that the client has passed over (RFC 9113, 5.1.1). One that it has used may bring
 * the trailers of a stream that we have reset. */
static bool take_stream_id(struct http2_session *session, int32_t id)
{
    if (id <= session->last_id)
        return id <= session->skipped_after || id >= session->skipped_before;
    if (id - session->last_id > 2) {
        session->skipped_after = session->last_id;
        session->skipped_before = id;
    }
    session->last_id = id;
    return true;
}

/* Two errors that nghttp2 ignores. */
static int on_begin_frame(nghttp2_session *frames, const nghttp2_frame_hd *frame, void *context)
{
    (void)frames;
    if (frame->type == NGHTTP2_HEADERS && !take_stream_id(context, frame->stream_id))
        http2_fail_client(context, NGHTTP2_PROTOCOL_ERROR,
                          "an HTTP/2 client opened a stream with a lower id than an earlier one");
    else if (frame->type == NGHTTP2_PRIORITY && frame->stream_id == 0)
        http2_fail_client(context, NGHTTP2_PROTOCOL_ERROR,
                          "an HTTP/2 client sent PRIORITY for stream 0");
    return 0;
}

/* nghttp2 has refused any stream beyond --max-streams. */
static int on_begin_block(nghttp2_session *frames, const nghttp2_frame *frame, void *context)
{
    struct http2_session *session = context;
    struct http2_block *block = &session->block;
    int32_t id = frame->hd.stream_id;

    *block = (struct http2_block){.max_size = http2_config(session)->max_header_bytes};
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST && session->phase >= HTTP2_CLOSING) {
        http2_note_waste(session);
        return nghttp2_submit_rst_stream(frames, 0, id, NGHTTP2_REFUSED_STREAM) == 0
                   ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE
                   : NGHTTP2_ERR_CALLBACK_FAILURE;
    }

    block->is_unfinished = true;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) {
        block->stream = http2_stream_find(session, id);
        return 0;
    }
    http2_of(session->connection)->pass_streams++;
    block->stream = http2_stream_open(session, id);
    return block->stream != NULL || http2_reply_no_memory(session, id)
               ? 0
               : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_field(nghttp2_session *frames, const nghttp2_frame *frame, const uint8_t *name_data,
                    size_t name_size, const uint8_t *value_data, size_t value_size, uint8_t flags,
                    void *context)
{
    struct http2_session *session = context;
    struct http2_block *block = &session->block;
    struct span name = {(const char *)name_data, name_size};
    struct span value = {(const char *)value_data, value_size};

    (void)frames;
    (void)flags;
    block->size += name_size + value_size + strlen(": \r\n");
    if (block->size > block->max_size + BLOCK_EXCESS_BYTES) {
        http2_fail_client(session, NGHTTP2_ENHANCE_YOUR_CALM,
                          "an HTTP/2 header block is far larger than --max-header");
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (block->stream != NULL && frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        http2_head_add(block, name, value);
    else if (block->stream != NULL)
        http2_trailer_add(block, name, value);
    return 0;
}

static void add_body(struct http2_stream *stream, struct span bytes)
{
    struct exchange *exchange = &stream->exchange;

    stream->owes_continue = false;
    stream->received += bytes.size;
    http2_stream_move(stream, STREAM_DUE);
    if (exchange_ignores_body(exchange))
        return;
    if (exchange_needs_body(exchange))
        stream->stall_ns = 0;
    if (exchange_keeps_framing(exchange) && stream->received > exchange_body_limit(exchange))
        exchange_refuse_size(exchange);
    exchange_body_space(exchange); /* reserves it, as for bytes that are yet to be read */
    exchange_add_body(exchange, bytes);
}

static int on_data(nghttp2_session *frames, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context)
{
    struct http2_stream *stream = http2_stream_find(context, id);

    (void)flags;
    if (stream != NULL)
        add_body(stream, (struct span){(const char *)data, size});
    return nghttp2_session_consume_connection(frames, size) == 0 ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static void end_frame(struct http2_stream *stream, const nghttp2_frame *frame)
{
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        stream->has_input_ended = true;
        if (!exchange_ignores_body(&stream->exchange))
            exchange_end_body(&stream->exchange);
    }
    http2_stream_move(stream, STREAM_DUE);
}

static void end_block(struct http2_session *session, const nghttp2_frame *frame)
{
    struct http2_stream *stream = session->block.stream;

    session->block.is_unfinished = false;
    if (stream == NULL)
        return;

    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        http2_head_finish(&session->block, (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0);
    session->block.stream = NULL;
    end_frame(stream, frame);
}

static void end_data(struct http2_session *session, const nghttp2_frame *frame)
{
    struct http2_stream *stream = http2_stream_find(session, frame->hd.stream_id);

    if (frame->hd.length > frame->data.padlen || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        http2_note_work(session);
    else
        http2_note_waste(session);
    if (stream != NULL)
        end_frame(stream, frame);
}

static int on_frame(nghttp2_session *frames, const nghttp2_frame *frame, void *context)
{
    struct http2_session *session = context;
    uint8_t type = frame->hd.type;

    (void)frames;
    if (type == NGHTTP2_HEADERS)
        end_block(session, frame);
    else if (type == NGHTTP2_DATA)
        end_data(session, frame);
    else if (type != NGHTTP2_WINDOW_UPDATE)
        http2_note_waste(session);

    if (type == NGHTTP2_SETTINGS && session->phase == HTTP2_OPENING)
        session->phase = HTTP2_OPEN;
    else if (type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) &&
             session->phase == HTTP2_WARNED)
        http2_name_last_stream(session);
    return 0;
}

/* nghttp2 has queued the RST_STREAM or the GOAWAY. */
static int on_bad_frame(nghttp2_session *frames, const nghttp2_frame *frame, int error,
                        void *context)
{
    struct http2_session *session = context;
    struct http2_stream *stream = http2_stream_find(session, frame->hd.stream_id);
    struct exchange_refusal refusal = {REFUSAL_BAD_REQUEST, 400, nghttp2_strerror(error)};

    (void)frames;
    if (stream != NULL) {
        exchange_refuse(&stream->exchange, refusal);
        http2_stream_detach(stream);
    } else if (error == NGHTTP2_ERR_REFUSED_STREAM) {
        service_count_refusal(session->connection->protocol->service, REFUSAL_QUEUE_FULL,
                              "the connection has --max-streams requests already");
    } else {
        service_count_refusal(session->connection->protocol->service, refusal.reason,
                              refusal.cause);
    }
    http2_note_waste(session);
    return 0;
}

static int on_stream_close(nghttp2_session *frames, int32_t id, uint32_t error_code, void *context)
{
    struct http2_stream *stream = http2_stream_find(context, id);

    (void)frames;
    (void)error_code;
    if (stream != NULL)
        http2_stream_detach(stream);
    return 0;
}

void http2_set_receive_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks, on_begin_frame);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_block);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_bad_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
}

/* nghttp2 holds a whole field of a block that is unfinished. */
enum progress http2_take_input(struct http2_session *session, struct span bytes)
{
    size_t max_queued = MAX_QUEUED_FRAMES + (size_t)FRAMES_PER_STREAM * session->max_streams;

    if (session->connection->is_flushing &&
        (nghttp2_session_get_outbound_queue_size(session->frames) > max_queued ||
         budget_is_exhausted(http2_of(session->connection)->memory.budget))) {
        http2_fail_client(session, NGHTTP2_ENHANCE_YOUR_CALM,
                          "an HTTP/2 client keeps asking, and does not read");
        return PROGRESS_MOVED;
    }

    ssize_t result =
        nghttp2_session_mem_recv(session->frames, (const uint8_t *)bytes.data, bytes.size);
    if (result == NGHTTP2_ERR_NOMEM || result == NGHTTP2_ERR_CALLBACK_FAILURE ||
        (session->block.is_unfinished &&
         budget_is_exhausted(http2_of(session->connection)->memory.budget)))
        return http2_close(session, CLOSE_NO_MEMORY);
    if (result == NGHTTP2_ERR_BAD_CLIENT_MAGIC)
        http2_fail(session, NGHTTP2_PROTOCOL_ERROR);
    else if (result < 0)
        http2_fail_client(session, NGHTTP2_ENHANCE_YOUR_CALM, nghttp2_strerror((int)result));
    return PROGRESS_MOVED;
}

/* Each stream holds memory until the end of its pass, even if it is then refused. So once a pass
 * has opened as many as one connection may, the others are read in the next. */
static bool must_await_pass(struct http2_session *session)
{
    struct http2 *http2 = http2_of(session->connection);
    uint64_t pass_ns = session->connection->protocol->service->alarms.rung_ns;

    if (http2->pass_ns != pass_ns)
        http2->pass_streams = 0;
    http2->pass_ns = pass_ns;
    if (http2->pass_streams < session->max_streams)
        return false;
    connection_defer(session->connection);
    return true;
}

/* A client that ends its input can open no window, and so has left. */
enum progress http2_receive(struct http2_session *session)
{
    if (session->phase == HTTP2_FAILED || !connection_has_input(session->connection) ||
        must_await_pass(session))
        return PROGRESS_STUCK;

    char *bytes = http2_of(session->connection)->input;
    ssize_t count = connection_read(session->connection, bytes, HTTP2_READ_BYTES);
    if (count < 0)
        return PROGRESS_STUCK;
    if (count == 0)
        return http2_close(session, CLOSE_FINISHED);
    return http2_take_input(session, (struct span){bytes, (size_t)count});
}
