/* Moving streams on. Nothing here does I/O. */
#include "server/wire/http2/session.h"

#include "server/base/clock.h"
#include "server/work/dispatch.h"

#define MAX_WINDOW_BYTES ((size_t)4 * 1024 * 1024)

#define LINGER_NS (2 * NS_PER_S)

/* ---- Deadlines ---- */

/* A window that the client has opened is progress, as bytes that its kernel has taken are. A stream
 * whose own is open waits only for its turn, on a connection that has a pace of its own. */
static bool keeps_pace(struct http2_stream *stream, uint64_t now_ns)
{
    struct http2_session *session = http2_session_of(stream);
    struct pace_rule rule = PACE_OF_READER(http2_config(session)->io_timeout_ns);

    if (nghttp2_session_get_stream_remote_window_size(session->frames, stream->id) <= 0)
        return pace_note(&stream->pace, exchange_bytes_sent(&stream->exchange), rule, now_ns);
    return session->connection->is_flushing ||
           pace_note(&session->pace, session->sent, rule, now_ns);
}

static void end_stall(struct http2_stream *stream, uint64_t now_ns)
{
    static const struct exchange_refusal quiet_call = {
        REFUSAL_CLIENT_TIMEOUT, 408, "the call was quiet for longer than --echo-idle-timeout"};

    if (stream->is_lingering)
        http2_stream_reset(stream, NGHTTP2_NO_ERROR);
    else if (stream->is_hanging || (http2_reply_is_current(stream) && !keeps_pace(stream, now_ns)))
        http2_stream_reset(stream, NGHTTP2_CANCEL);
    else if (exchange_needs_body(&stream->exchange))
        exchange_refuse(&stream->exchange, stream->is_grpc ? quiet_call : exchange_slow_body);
}

/* A call whose deadline has passed has lost its client, whichever of the two notices first. */
static void end_call(struct http2_stream *stream)
{
    http2_reply_end_call(stream, GRPC_DEADLINE_EXCEEDED, "grpc-timeout has passed");
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct http2_stream *stream = CONTAINER_OF(alarm, struct http2_stream, alarm);
    struct connection *connection = stream->exchange.connection;

    http2_stream_move(stream, STREAM_DUE);
    if (stream->stall_ns != 0 && stream->stall_ns <= now_ns) {
        stream->stall_ns = 0;
        end_stall(stream, now_ns);
    }
    connection_resume(connection);
}

static void set_alarm(struct http2_stream *stream, uint64_t due_ns)
{
    if (!stream->has_alarm)
        alarm_open(&stream->alarm, &stream->exchange.connection->protocol->service->alarms,
                   on_alarm);
    stream->has_alarm = true;
    alarm_set(&stream->alarm, due_ns);
}

/* How long the client may keep it waiting, as things are; 0 for no limit. Between the messages of a
 * gRPC call, silence is as ordinary as on a WebSocket. */
static uint64_t stall_limit_ns(const struct http2_stream *stream)
{
    const struct config *config = http2_config(http2_session_of(stream));

    if (stream->output != NULL)
        return config->io_timeout_ns;
    if (stream->is_lingering)
        return LINGER_NS;
    if (stream->is_hanging)
        return config->idle_timeout_ns;
    if (!exchange_needs_body(&stream->exchange))
        return 0;
    return stream->is_grpc ? config->echo_idle_timeout_ns : config->io_timeout_ns;
}

static void watch(struct http2_stream *stream)
{
    uint64_t limit_ns = stall_limit_ns(stream);

    if (limit_ns == 0) {
        stream->stall_ns = 0;
    } else if (stream->stall_ns == 0) {
        stream->stall_ns = alarm_after(clock_now_ns(), limit_ns);
    }
    if (stream->stall_ns != 0)
        set_alarm(stream, stream->stall_ns);
    if (stream->deadline_ns != 0)
        set_alarm(stream, stream->deadline_ns);
}

void http2_streams_watch(struct http2_session *session)
{
    struct http2_stream *stream = NULL;

    while ((stream = TAILQ_FIRST(&session->streams[STREAM_SENDING])) != NULL) {
        http2_stream_move(stream, STREAM_RESTING);
        watch(stream);
    }
}

/* ---- Submitting ---- */

/* Some clients never connect again after a GOAWAY, so a move is costly. */
static void submit(struct http2_stream *stream)
{
    if (!exchange_runs_on_loop(&stream->exchange) &&
        connection_should_move(stream->exchange.connection, true))
        http2_session_of(stream)->is_leaving = true;
    wire_submit(&stream->exchange);
}

static void on_admission(struct turn *turn)
{
    struct http2_session *session = CONTAINER_OF(turn, struct http2_session, admission);
    struct http2_stream *stream = NULL;

    while ((stream = TAILQ_FIRST(&session->streams[STREAM_HELD])) != NULL) {
        http2_stream_move(stream, STREAM_DUE);
        if (exchange_is_ready(&stream->exchange))
            submit(stream);
    }
    connection_resume(session->connection);
}

/* The connection is read even while the pool is full, so its streams wait in its place. */
static void submit_or_hold(struct http2_stream *stream)
{
    struct http2_session *session = http2_session_of(stream);

    session->admission.run = on_admission;
    if (exchange_runs_on_loop(&stream->exchange) ||
        connection_admit_turn(stream->exchange.connection, &session->admission))
        submit(stream);
    else
        http2_stream_move(stream, STREAM_HELD);
}

/* A client that is being refused has nothing to lose by one, unless it brings most of its worker's
 * load, and would only take that along. */
static bool is_refused_in_vain(const struct http2_stream *stream)
{
    struct connection *connection = stream->exchange.connection;

    return exchange_refusal(&stream->exchange).status == 503 &&
           2 * (size_t)connection->holds <=
               dispatch_outstanding(connection->protocol->service->dispatcher) + 1 &&
           connection_should_move(connection, false);
}

/* ---- The body ---- */

/* Tops the window up to `wanted`, once half of that is used. */
static void open_window(struct http2_stream *stream, size_t wanted)
{
    struct http2_session *session = http2_session_of(stream);
    int32_t window = nghttp2_session_get_stream_local_window_size(session->frames, stream->id);

    if (window >= 0 && wanted > 2 * (size_t)window &&
        nghttp2_submit_window_update(session->frames, 0, stream->id, (int32_t)wanted - window) != 0)
        exchange_refuse(&stream->exchange, exchange_no_memory);
}

/* False if it has detached the stream. */
static bool ask_for_body(struct http2_stream *stream)
{
    stream->is_invited |= exchange_invites_body(&stream->exchange);
    if (!stream->is_invited)
        return true;

    open_window(stream, MIN(exchange_body_space(&stream->exchange).iov_len, MAX_WINDOW_BYTES));
    if (!stream->owes_continue || stream->has_head || exchange_is_refused(&stream->exchange))
        return true;
    stream->owes_continue = false;
    return http2_reply_continue(stream);
}

static void advance(struct http2_stream *stream)
{
    struct exchange *exchange = &stream->exchange;

    http2_stream_move(stream, STREAM_RESTING);
    if (stream->deadline_ns != 0 && stream->deadline_ns <= clock_now_ns()) {
        end_call(stream);
        return;
    }
    if (stream->is_lingering)
        open_window(stream, MAX_WINDOW_BYTES);
    if (exchange_is_ready(exchange))
        submit_or_hold(stream);
    if (!stream->has_input_ended && !exchange_ignores_body(exchange) && !ask_for_body(stream))
        return;

    const struct reply *output = exchange_output(exchange);
    if (output == NULL || output == stream->output) {
        watch(stream);
        return;
    }
    http2_session_of(stream)->is_leaving |= is_refused_in_vain(stream);
    http2_reply_begin(stream);
}

void http2_streams_advance(struct http2_session *session)
{
    struct http2_stream *stream = NULL;

    while ((stream = TAILQ_FIRST(&session->streams[STREAM_DUE])) != NULL)
        advance(stream);
}
