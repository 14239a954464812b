/* What each event of a connection or an exchange means for a session. */
#include "server/wire/http2/http2.h"

#include <stdlib.h>

#include "server/wire/http2/session.h"

/* CONTINUATION frames in a block, beyond those that --max-header needs. */
#define SPARE_CONTINUATIONS 16

/* Of the fields that we have sent. nghttp2 takes three times as much to keep them, and each
 * second's Date is another, so every connection that lasts fills its table. */
#define SENT_TABLE_BYTES 1024

/* An empty SETTINGS, and a GOAWAY with no stream processed and ENHANCE_YOUR_CALM. */
#define TURN_AWAY_FRAMES  \
    "\0\0\0\4\0\0\0\0\0"  \
    "\0\0\10\7\0\0\0\0\0" \
    "\0\0\0\0"            \
    "\0\0\0\13"

static void turn_away(struct connection *connection)
{
    struct iovec frames = span_iovec(SPAN(TURN_AWAY_FRAMES));

    service_count_refusal(connection->protocol->service, REFUSAL_BUFFERS_FULL,
                          "no other HTTP/2 connection fits in --max-buffered");
    connection_send(connection, &frames, 1);
    connection_linger(connection);
}

static void open_session(struct connection *connection, struct span leftover)
{
    if (!http2_memory_admits_session(&http2_of(connection)->memory))
        turn_away(connection);
    else if (http2_session_new(connection) == NULL)
        connection_close(connection, CLOSE_NO_MEMORY);
    else if (leftover.size > 0 && http2_take_input(connection->session, leftover) == PROGRESS_MOVED)
        http2_streams_advance(connection->session); /* before a read can find the client gone */
}

static enum progress end_if_over(struct http2_session *session)
{
    struct connection *connection = session->connection;

    if (session->fault == REPLY_RESET)
        return connection_close(connection, CLOSE_ABORTED);
    if (session->backlog == NULL &&
        (session->fault == REPLY_DROP || session->phase == HTTP2_FAILED ||
         (!nghttp2_session_want_read(session->frames) &&
          !nghttp2_session_want_write(session->frames))))
        return connection_linger(connection);
    return PROGRESS_STUCK;
}

static enum progress advance(struct connection *connection)
{
    struct http2_session *session = connection->session;
    enum progress received = http2_receive(session);
    if (received == PROGRESS_CLOSED)
        return received;

    http2_say_goodbye(session);
    http2_streams_advance(session);

    enum progress sent = http2_send(session);
    if (sent != PROGRESS_STUCK)
        return sent;
    if (received == PROGRESS_MOVED || !TAILQ_EMPTY(&session->streams[STREAM_DUE]))
        return PROGRESS_MOVED;
    return end_if_over(session);
}

static enum deadline rest(struct connection *connection)
{
    struct http2_session *session = connection->session;

    http2_streams_watch(session);
    if (session->phase == HTTP2_OPENING || session->block.stream != NULL)
        return DEADLINE_HEAD;
    if (session->stream_count > 0)
        return DEADLINE_NONE;

    /* One that was warned has a moment for streams on their way. A drain gives that to all. */
    return session->phase == HTTP2_WARNED && !service_is_draining(connection->protocol->service)
               ? DEADLINE_LINGER
               : DEADLINE_IDLE;
}

/* No other frame may come between those of a header block, so a stalled one ends the connection. */
static enum progress expire(struct connection *connection)
{
    struct http2_session *session = connection->session;

    if (session->block.stream != NULL)
        exchange_refuse(&session->block.stream->exchange, exchange_slow_head);
    http2_fail(session,
               session->block.stream != NULL ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_NO_ERROR);
    return PROGRESS_MOVED;
}

static void close_session(struct connection *connection, enum close_reason reason)
{
    struct http2_session *session = connection->session;
    struct http2_stream *stream = NULL;
    if (session == NULL)
        return;

    for (size_t i = 0; i < STREAM_LISTS; i++) {
        while ((stream = TAILQ_FIRST(&session->streams[i])) != NULL)
            http2_stream_close(stream, reason);
    }
    http2_session_free(session);
}

/* The replies that one pass brings back share a write. */
static void wake(struct exchange *exchange)
{
    struct http2_stream *stream = CONTAINER_OF(exchange, struct http2_stream, exchange);

    http2_stream_move(stream, STREAM_DUE);
    if (http2_session_of(stream)->stream_count == 1)
        connection_resume(stream->exchange.connection);
    else
        connection_defer(stream->exchange.connection);
}

/* Resets are limited with the other wasted frames: nghttp2's own 33 a second would cut off a proxy
 * whose clients time out. */
static void set_options(nghttp2_option *options, const struct config *config)
{
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_max_deflate_dynamic_table_size(options, SENT_TABLE_BYTES);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, config->max_buffered_bytes);
    nghttp2_option_set_max_continuations(options, config->max_header_bytes / HTTP2_PAYLOAD_BYTES +
                                                      SPARE_CONTINUATIONS);
    nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
#ifdef HAVE_NGHTTP2_OPTION_SET_GLITCH_RATE_LIMIT
    /* It counts the DATA of refused streams, so overload would end the admitted ones too. */
    nghttp2_option_set_glitch_rate_limit(options, UINT32_MAX, UINT32_MAX);
#endif
}

struct protocol *http2_new(struct exchanges *all)
{
    struct http2 *http2 = calloc(1, sizeof(*http2));
    if (http2 == NULL)
        return NULL;

    if (nghttp2_session_callbacks_new(&http2->callbacks) != 0 ||
        nghttp2_option_new(&http2->options) != 0) {
        http2_free(&http2->wire.protocol);
        return NULL;
    }
    http2_set_receive_callbacks(http2->callbacks);
    http2_set_send_callbacks(http2->callbacks);
    set_options(http2->options, all->service->config);

    http2->wire = (struct wire){
        {.open = open_session,
         .advance = advance,
         .rest = rest,
         .expire = expire,
         .close = close_session},
        {.size = sizeof(struct http2_stream), .wake = wake},
    };
    wire_open(&http2->wire, all);
    http2_memory_open(&http2->memory, all);
    return &http2->wire.protocol;
}

void http2_free(struct protocol *protocol)
{
    if (protocol == NULL)
        return;

    struct http2 *http2 = CONTAINER_OF(protocol, struct http2, wire.protocol);
    nghttp2_session_callbacks_del(http2->callbacks);
    nghttp2_option_del(http2->options);
    buffer_free(&http2->fields);
    free(http2);
}
