/* A step's output, made into frames. Any of these may detach the stream. */
#include "server/wire/http2/session.h"

#include "proto/http_reply.h"

/* ---- Header blocks ---- */

/* One is built at a time, and nghttp2 copies it. */
static struct buffer *new_block(const struct http2_stream *stream)
{
    struct buffer *block = &http2_of(stream->exchange.connection)->fields;

    buffer_recycle(block);
    return block;
}

static inline void add_field(struct buffer *block, struct span name, struct span value,
                             uint8_t flags)
{
    nghttp2_nv *field = (void *)buffer_reserve(block, sizeof(*field));
    if (field == NULL)
        return;

    *field = (nghttp2_nv){span_iovec(name).iov_base, span_iovec(value).iov_base, name.size,
                          value.size, flags};
    block->size += sizeof(*field);
}

/* For a name of ours, which is static and in lower case. */
static void add_own(struct buffer *block, struct span name, struct span value)
{
    add_field(block, name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME);
}

static void add_number(struct buffer *block, struct span name, uint64_t number,
                       char digits[HTTP_NUMBER_MAX])
{
    add_own(block, name, span_between(digits, http_put_number(digits, number)));
}

/* These would make the reply malformed (RFC 9113, 8.2.2). */
static bool is_for_http1(struct span name)
{
    static const struct span names[] = {SPAN_INIT("keep-alive"), SPAN_INIT("proxy-connection"),
                                        SPAN_INIT("te"), SPAN_INIT("upgrade")};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (name.size == names[i].size && span_equals_nocase(name, names[i]))
            return true;
    }
    return false;
}

/* nghttp2 copies any other name, and lowers its case a byte at a time. */
static void add_line(struct buffer *block, struct http_field field)
{
    if (span_equals(field.name, SPAN("Content-Type")) ||
        span_equals(field.name, SPAN("content-type")))
        add_own(block, SPAN("content-type"), field.value);
    else if (span_equals(field.name, SPAN("grpc-status")))
        add_own(block, SPAN("grpc-status"), field.value);
    else if (!is_for_http1(field.name))
        add_field(block, field.name, field.value, NGHTTP2_NV_FLAG_NONE);
}

static void add_lines(struct buffer *block, struct span lines)
{
    struct http_field field;

    while (lines.size > 0 && http_field_next(&lines, &field))
        add_line(block, field);
}

/* With a `body`, that follows, and says whether the stream ends. */
static bool submit_block(struct http2_stream *stream, const struct buffer *block, bool is_end,
                         const nghttp2_data_provider *body)
{
    nghttp2_session *frames = http2_session_of(stream)->frames;
    const nghttp2_nv *fields = (const void *)block->data;
    size_t count = block->size / sizeof(*fields);
    uint8_t flags = is_end ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE;

    stream->parts_left++;
    if (is_end && body == NULL)
        stream->deadline_ns = 0; /* a second ending could not be sent */
    if (block->failed)
        return false;
    if (body != NULL)
        return nghttp2_submit_response(frames, stream->id, fields, count, body) == 0;
    return nghttp2_submit_headers(frames, flags, stream->id, NULL, fields, count, NULL) == 0;
}

static bool submit_interim(struct http2_stream *stream, struct span status, struct span lines)
{
    struct buffer *block = new_block(stream);

    add_own(block, SPAN(":status"), status);
    add_lines(block, lines);
    return submit_block(stream, block, false, NULL);
}

static bool submit_head(struct http2_stream *stream, int64_t body_size, bool is_end,
                        const nghttp2_data_provider *body)
{
    const struct reply *reply = stream->output;
    struct buffer *block = new_block(stream);
    char status[HTTP_NUMBER_MAX];
    char length[HTTP_NUMBER_MAX];

    add_number(block, SPAN(":status"), (uint64_t)reply->status, status);
    if (!reply->has_date)
        add_own(block, SPAN("date"), wire_date());
    add_lines(block, buffer_span(&reply->headers));
    if (body_size >= 0)
        add_number(block, SPAN("content-length"), (uint64_t)body_size, length);
    stream->has_head = true;
    return submit_block(stream, block, is_end, body);
}

static bool submit_trailers(struct http2_stream *stream)
{
    struct buffer *block = new_block(stream);

    stream->owes_trailers = false;
    add_lines(block, buffer_span(&stream->output->trailers));
    return submit_block(stream, block, true, NULL);
}

static void give_up(struct http2_stream *stream)
{
    exchange_refuse(&stream->exchange, exchange_no_memory);
    http2_stream_reset(stream, NGHTTP2_INTERNAL_ERROR);
}

bool http2_reply_continue(struct http2_stream *stream)
{
    if (submit_interim(stream, SPAN("100"), SPAN("")))
        return true;
    give_up(stream);
    return false;
}

bool http2_reply_no_memory(struct http2_session *session, int32_t id)
{
    struct buffer *block = &http2_of(session->connection)->fields;

    service_count_refusal(session->connection->protocol->service, exchange_no_memory.reason,
                          exchange_no_memory.cause);
    buffer_recycle(block);
    add_own(block, SPAN(":status"), SPAN("503"));
    add_own(block, SPAN("retry-after"), SPAN("1"));
    add_own(block, SPAN("x-tpoold-refused"), span_of(refusal_word(exchange_no_memory.reason)));
    return !block->failed && nghttp2_submit_response(session->frames, id, (const void *)block->data,
                                                     block->size / sizeof(nghttp2_nv), NULL) == 0;
}

/* ---- gRPC, whose clients read a code from the last block, and need the status to be 200 ---- */

static bool submit_code(struct http2_stream *stream, enum grpc_code code, const char *message,
                        struct span lines)
{
    struct buffer *block = new_block(stream);
    struct http_field field;
    char digits[HTTP_NUMBER_MAX];

    if (!stream->has_head) {
        add_own(block, SPAN(":status"), SPAN("200"));
        add_own(block, SPAN("content-type"), SPAN(GRPC_CONTENT_TYPE));
    }
    while (http_field_next(&lines, &field)) {
        if (!span_equals_nocase(field.name, SPAN("content-type")))
            add_field(block, field.name, field.value, NGHTTP2_NV_FLAG_NONE);
    }
    add_number(block, SPAN("grpc-status"), code, digits);
    add_own(block, SPAN("grpc-message"), span_of(message));
    return submit_block(stream, block, true, NULL);
}

static void leave(struct http2_stream *stream, bool is_submitted)
{
    if (is_submitted)
        http2_stream_detach(stream);
    else
        give_up(stream);
}

void http2_reply_end_call(struct http2_stream *stream, enum grpc_code code, const char *message)
{
    leave(stream, submit_code(stream, code, message, SPAN("")));
}

/* Sends a refusal as one block, which no window can hold up, and lets go of the stream. */
static void refuse_in_head(struct http2_stream *stream)
{
    struct exchange *exchange = &stream->exchange;
    struct exchange_refusal refusal = exchange_refusal(exchange);
    bool is_submitted = stream->is_grpc
                            ? submit_code(stream, grpc_code_for(refusal.status), refusal.cause,
                                          buffer_span(&stream->output->headers))
                            : submit_head(stream, -1, true, NULL);

    exchange_sent(exchange, 0);
    exchange_written(exchange);
    leave(stream, is_submitted);
}

/* ---- A step ---- */

/* Says how long the next DATA frame is. send.c copies its bytes. */
static ssize_t measure_data(nghttp2_session *frames, int32_t id, uint8_t *unused, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    struct http2_stream *stream = http2_stream_find(context, id);

    (void)frames;
    (void)unused;
    (void)source;
    if (stream == NULL || !http2_reply_is_current(stream))
        return NGHTTP2_ERR_DEFERRED;

    size_t left = reply_size(stream->output) - stream->sent;
    room = MIN(room, http2_of(stream->exchange.connection)->output_limit);
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (left <= room)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!reply_is_whole(stream->output) || stream->owes_trailers)
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return (ssize_t)MIN(left, room);
}

/* Otherwise the streams of a connection are served one after another. */
static void take_turns_with_others(struct http2_stream *stream)
{
    static const nghttp2_extpri shared = {NGHTTP2_EXTPRI_DEFAULT_URGENCY, .inc = 1};

    nghttp2_session_change_extpri_stream_priority(http2_session_of(stream)->frames, stream->id,
                                                  &shared, 1);
}

static bool submit_step(struct http2_stream *stream)
{
    static const nghttp2_data_provider body = {.read_callback = measure_data};
    const struct reply *reply = stream->output;
    bool is_end = reply_is_whole(reply) && !stream->owes_trailers;
    bool has_data = reply_size(reply) > 0 || (is_end && !reply->has_head);

    if (reply->hints.size > 0 && !submit_interim(stream, SPAN("103"), buffer_span(&reply->hints)))
        return false;
    if (reply_size(reply) > HTTP2_PAYLOAD_BYTES)
        take_turns_with_others(stream);
    stream->parts_left += has_data;
    if (reply->has_head)
        return submit_head(stream, reply->length, is_end, has_data ? &body : NULL);
    return !has_data || nghttp2_submit_data(http2_session_of(stream)->frames,
                                            NGHTTP2_FLAG_END_STREAM, stream->id, &body) == 0;
}

static void end_reply(struct http2_stream *stream, enum reply_ending ending)
{
    struct http2_session *session = http2_session_of(stream);

    if (ending == REPLY_CUT) {
        http2_stream_reset(stream, NGHTTP2_INTERNAL_ERROR);
        return;
    }
    stream->is_hanging = ending == REPLY_HANG;
    stream->is_lingering = ending <= REPLY_CLOSE && http2_stream_would_linger(stream);
    if (stream->is_hanging || stream->is_lingering)
        http2_stream_move(stream, STREAM_DUE);
    else
        http2_stream_detach(stream);

    if (ending == REPLY_CLOSE)
        session->is_leaving = true;
    else if (ending == REPLY_GOAWAY || ending == REPLY_GARBLE)
        http2_fail(session, NGHTTP2_INTERNAL_ERROR);
    else if (ending == REPLY_DROP || ending == REPLY_RESET)
        session->fault = ending;
}

static void finish_step(struct http2_stream *stream)
{
    struct exchange *exchange = &stream->exchange;
    enum reply_ending ending = stream->output->ending;

    stream->output = NULL;
    stream->stall_ns = 0;
    exchange_written(exchange);
    if (!exchange_is_done(exchange))
        http2_stream_move(stream, STREAM_DUE);
    else /* a refusal ends its own stream, and no other */
        end_reply(stream,
                  ending == REPLY_RESET && exchange_is_refused(exchange) ? REPLY_CUT : ending);
}

static void go_on(struct http2_stream *stream)
{
    if (!stream->owes_trailers)
        finish_step(stream);
    else if (!submit_trailers(stream))
        give_up(stream);
}

void http2_reply_note_part(struct http2_stream *stream)
{
    stream->parts_left--;
    if (!http2_reply_is_current(stream))
        return;
    exchange_sent(&stream->exchange, 0);
    if (stream->parts_left == 0)
        go_on(stream);
}

/* A refusal must then hold nothing, or it would keep the next from being made. */
static bool is_overdrawn(const struct http2_stream *stream)
{
    const struct budget *budget = http2_of(stream->exchange.connection)->memory.budget;

    return budget_used(budget) > budget_limit(budget);
}

void http2_reply_begin(struct http2_stream *stream)
{
    const struct reply *reply = exchange_output(&stream->exchange);
    bool is_refused = exchange_is_refused(&stream->exchange);

    stream->output = reply;
    stream->sent = 0;
    stream->stall_ns = 0;
    stream->owes_trailers = reply_is_whole(reply) && reply->trailers.size > 0;
    http2_stream_move(stream, STREAM_SENDING);
    if (is_refused && (stream->is_grpc || (reply->has_head && is_overdrawn(stream))))
        refuse_in_head(stream);
    else if (is_refused && !reply->has_head)
        finish_step(stream);
    else if (!submit_step(stream))
        give_up(stream);
    else if (stream->parts_left == 0)
        go_on(stream);
}
