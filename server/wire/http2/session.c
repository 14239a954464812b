#include "server/wire/http2/session.h"

#include <stdlib.h>

#include "server/base/clock.h"

/* Only streams' windows push back, so that a stalled one slows no other. */
#define CONNECTION_WINDOW_BYTES (1 << 30)

/* In a second, beyond one for each stream, which a client may cancel all at once. */
#define MAX_WASTED_FRAMES 2000

/* Under --max-streams auto, one connection can carry what the pool holds, and this many more: so a
 * client meets the pool's refusals, and builds no queue of its own, where its deadlines run out
 * unseen. */
#define SPARE_STREAMS 128

/* How long a client that was warned may go on opening streams, if it does not answer the PING. */
#define WARNING_NS NS_PER_S

static unsigned max_streams(const struct config *config)
{
    return config->max_streams != 0 ? config->max_streams
                                    : config->threads + config->queue + SPARE_STREAMS;
}

static bool greet(struct http2_session *session)
{
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, session->max_streams},
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
    };

    return nghttp2_submit_settings(session->frames, 0, settings, ARRAY_SIZE(settings)) == 0 &&
           nghttp2_session_set_local_window_size(session->frames, 0, 0, CONNECTION_WINDOW_BYTES) ==
               0;
}

struct http2_session *http2_session_new(struct connection *connection)
{
    struct http2 *http2 = http2_of(connection);
    struct http2_session *session = http2_memory_insist(&http2->memory, sizeof(*session));
    nghttp2_session *frames = NULL;
    if (session == NULL)
        return NULL;
    if (nghttp2_session_server_new3(&frames, http2->callbacks, session, http2->options,
                                    &http2->memory.calls) != 0) {
        http2_memory_release(session);
        return NULL;
    }

    *session = (struct http2_session){.connection = connection, .frames = frames};
    session->max_streams = max_streams(http2_config(session));
    for (size_t i = 0; i < STREAM_LISTS; i++)
        TAILQ_INIT(&session->streams[i]);
    connection->session = session;
    if (greet(session))
        return session;
    http2_session_free(session);
    return NULL;
}

void http2_drop_backlog(struct http2_session *session)
{
    budget_give(http2_of(session->connection)->memory.budget, session->backlog_size);
    free(session->backlog);
    session->backlog = NULL;
    session->backlog_size = 0;
}

void http2_session_free(struct http2_session *session)
{
    session->connection->session = NULL;
    turns_cancel(&session->admission);
    nghttp2_session_del(session->frames);
    http2_drop_backlog(session);
    http2_memory_release(session);
}

/* ---- Ending ---- */

/* A GOAWAY fails only for lack of memory, and the client must then not be left waiting. */
static void check_goaway(struct http2_session *session, int result)
{
    if (result != 0)
        session->fault = REPLY_RESET;
}

static void warn(struct http2_session *session)
{
    if (session->phase >= HTTP2_WARNED)
        return;
    session->phase = HTTP2_WARNED;
    session->warned_ns = clock_now_ns();
    check_goaway(session, nghttp2_submit_shutdown_notice(session->frames));
}

void http2_name_last_stream(struct http2_session *session)
{
    int32_t last = nghttp2_session_get_last_proc_stream_id(session->frames);

    if (session->phase >= HTTP2_CLOSING)
        return;
    session->phase = HTTP2_CLOSING;
    check_goaway(session,
                 nghttp2_submit_goaway(session->frames, 0, last, NGHTTP2_NO_ERROR, NULL, 0));
}

void http2_say_goodbye(struct http2_session *session)
{
    if (service_is_draining(session->connection->protocol->service))
        session->is_leaving |= session->stream_count > 0 || session->has_called;
    if (!session->is_leaving)
        return;
    if (session->phase == HTTP2_WARNED && clock_now_ns() - session->warned_ns >= WARNING_NS)
        http2_name_last_stream(session);
    else if (session->stream_count == 0 || session->has_called)
        warn(session);
}

void http2_fail(struct http2_session *session, uint32_t error_code)
{
    session->phase = HTTP2_FAILED;
    check_goaway(session, nghttp2_session_terminate_session(session->frames, error_code));
}

void http2_fail_client(struct http2_session *session, uint32_t error_code, const char *cause)
{
    if (session->phase != HTTP2_FAILED)
        service_count_refusal(session->connection->protocol->service, REFUSAL_BAD_REQUEST, cause);
    http2_fail(session, error_code);
}

void http2_note_waste(struct http2_session *session)
{
    if (session->waste++ == 0)
        session->waste_since_ns = clock_now_ns();
    if (session->waste <= MAX_WASTED_FRAMES + session->max_streams)
        return;
    if (clock_now_ns() - session->waste_since_ns < NS_PER_S)
        http2_fail_client(session, NGHTTP2_ENHANCE_YOUR_CALM,
                          "an HTTP/2 client sent a flood of frames that ask for nothing");
    session->waste = 0;
}

/* ---- Streams ---- */

struct http2_stream *http2_stream_open(struct http2_session *session, int32_t id)
{
    struct connection *connection = session->connection;
    struct exchange *exchange = wire_open_exchange(connection);
    if (exchange == NULL)
        return NULL;
    if (session->stream_count > 0 && session->is_leaving)
        warn(session);

    struct http2_stream *stream = CONTAINER_OF(exchange, struct http2_stream, exchange);
    size_t zeros_at = offsetof(struct http2_stream, id);
    zero_small((char *)stream + zeros_at, sizeof(*stream) - zeros_at);
    stream->id = id;
    TAILQ_INSERT_TAIL(&session->streams[STREAM_RESTING], stream, link);
    nghttp2_session_set_stream_user_data(session->frames, id, stream);
    session->stream_count++;
    session->recent = stream;
    connection->memo++;
    connection_note_progress(connection);
    return stream;
}

void http2_stream_close(struct http2_stream *stream, enum close_reason reason)
{
    struct http2_session *session = http2_session_of(stream);

    if (session->block.stream == stream)
        session->block.stream = NULL;
    if (session->recent == stream)
        session->recent = NULL;
    if (stream->has_alarm)
        alarm_cancel(&stream->alarm);
    TAILQ_REMOVE(&session->streams[stream->list], stream, link);
    nghttp2_session_set_stream_user_data(session->frames, stream->id, NULL);
    session->stream_count--;
    wire_close_exchange(&stream->exchange, reason);
}

void http2_stream_reset(struct http2_stream *stream, uint32_t error_code)
{
    struct http2_session *session = http2_session_of(stream);

    if (nghttp2_submit_rst_stream(session->frames, 0, stream->id, error_code) != 0)
        http2_fail(session, NGHTTP2_INTERNAL_ERROR);
    http2_stream_detach(stream);
}
