/* A connection's HTTP/2 state, and its streams'. The folder's files call one another only
 * downwards:
 *
 *   http2.c    what each event of a connection or an exchange means
 *   receive.c  the frames that arrive
 *   head.c     a header block, made into a request's head
 *   stream.c   moving a stream on: its submission, its window and its deadlines
 *   send.c     the frames that leave
 *   reply.c    a step's output, made into frames
 *   session.c  the start and end of sessions and streams
 *
 * nghttp2's callbacks do no I/O and close nothing. They leave that to their caller. */
#ifndef SERVER_WIRE_HTTP2_SESSION_H
#define SERVER_WIRE_HTTP2_SESSION_H

#include "proto/grpc.h"
#include "server/wire/http2/http2.h"
#include "server/wire/http2/memory.h"

#define HTTP2_FRAME_HEAD_BYTES 9
#define HTTP2_PAYLOAD_BYTES ((size_t)16 * 1024)

#define HTTP2_READ_BYTES ((size_t)128 * 1024)

/* Frames are gathered for one write until they are this long. */
#define HTTP2_WRITE_BYTES ((size_t)128 * 1024)

/* For the process. */
struct http2 {
    struct protocol protocol;
    struct exchange_wire wire;
    struct http2_memory memory;
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;

    /* Each holds something only within one call. */
    struct buffer fields; /* of nghttp2_nv */
    char input[HTTP2_READ_BYTES];
    size_t output_size;
    size_t output_limit;
    char output[HTTP2_WRITE_BYTES + 2 * HTTP2_PAYLOAD_BYTES];
};

/* Which of its session's lists a stream is in. */
enum stream_list {
    STREAM_RESTING,
    STREAM_DUE,     /* something has happened to it */
    STREAM_SENDING, /* needs a deadline, unless its output leaves in this turn */
    STREAM_HELD,    /* ready, but the pool is full under --when-full block */
    STREAM_LISTS
};

struct http2_stream {
    struct exchange exchange;

    /* The loop's. */
    struct connection *connection;
    TAILQ_ENTRY(http2_stream) link;
    struct alarm alarm;

    /* Zeros for each request. */
    int32_t id;
    enum stream_list list;
    bool is_grpc;
    bool is_invited; /* its exchange has asked for the body */
    bool owes_continue;
    bool has_input_ended;
    bool has_head; /* of the reply: nghttp2 has been given it */
    bool owes_trailers;
    bool is_hanging;   /* a fault: waiting for the client to leave */
    bool is_lingering; /* its reply has ended, and the rest of its body is dropped */
    bool has_alarm;
    uint64_t received; /* bytes of the body */

    const struct reply *output; /* which nghttp2 has been given */
    size_t sent;                /* of its body */
    unsigned parts_left;        /* header blocks and bodies that nghttp2 has yet to send */

    uint64_t deadline_ns;  /* from grpc-timeout; 0: none */
    uint64_t stall_ns;     /* when the client will have kept it waiting too long; 0: it does not */
    uint64_t session_sent; /* the session's `sent` when that was set */
};

TAILQ_HEAD(http2_stream_list, http2_stream);

enum http2_phase {
    HTTP2_OPENING, /* until the client's SETTINGS */
    HTTP2_OPEN,
    HTTP2_WARNED,  /* the client has been told to open no more streams */
    HTTP2_CLOSING, /* it has been told which was the last; those that are open finish */
    HTTP2_FAILED,  /* only a GOAWAY is left to send */
};

/* The header block that is arriving. */
struct http2_block {
    struct http2_stream *stream; /* NULL if there is none, or it is of no use */
    size_t size;                 /* of its fields so far */
    size_t max_size;             /* --max-header */
    bool has_request_line;
    bool has_timeout;                          /* a grpc-timeout field */
    struct http_range method, path, authority; /* in the exchange's `head_bytes` */
    struct http_head parsed;
};

struct http2_session {
    struct connection *connection;
    nghttp2_session *frames;
    struct http2_stream_list streams[STREAM_LISTS];
    size_t stream_count;
    struct http2_stream *recent; /* the last one found, or NULL */
    struct turn admission;       /* for the held streams */
    struct http2_block block;

    enum http2_phase phase;
    uint64_t warned_ns;
    enum reply_ending fault; /* REPLY_DROP or REPLY_RESET, once a reply has asked for it */
    bool has_progressed;     /* since the connection's deadline was set */

    bool is_flushing; /* the last write fell short */
    char *backlog;    /* holds `unsent` */
    struct iovec unsent;
    uint64_t sent; /* bytes of bodies */

    unsigned waste; /* frames that did no work, less those that did */
    uint64_t waste_since_ns;
};

static inline struct http2 *http2_of(const struct connection *connection)
{
    return CONTAINER_OF(connection->protocol, struct http2, protocol);
}

static inline const struct config *http2_config(const struct http2_session *session)
{
    return session->connection->protocol->service->config;
}

static inline unsigned http2_max_streams(const struct http2_session *session)
{
    unsigned given = http2_config(session)->max_streams;
    return given != 0 ? given : 128;
}

static inline enum progress http2_close(struct http2_session *session, enum close_reason reason)
{
    connection_close(session->connection, reason);
    return PROGRESS_CLOSED;
}

/* Gives the connection a session, with our SETTINGS queued. NULL for lack of memory. */
struct http2_session *http2_session_new(struct connection *connection);

/* It must have no stream. */
void http2_session_free(struct http2_session *session);

/* Ends the connection in order (RFC 9113, 6.8): a warning first, and the last stream's number once
 * the client has seen that. Each does nothing the second time. */
void http2_warn(struct http2_session *session);
void http2_name_last_stream(struct http2_session *session);

/* Ends it with GOAWAY, and gives up its streams. */
void http2_fail(struct http2_session *session, uint32_t error_code);

/* The same, for a client that floods. `cause` is static. */
void http2_fail_for_flood(struct http2_session *session, const char *cause);

/* Notes a frame that serves no request, and fails a client that sends too many. */
void http2_note_waste(struct http2_session *session);

static inline void http2_note_work(struct http2_session *session)
{
    session->waste -= session->waste > 0;
}

/* NULL for lack of memory. */
struct http2_stream *http2_stream_open(struct http2_session *session, int32_t id);

/* NULL if the stream has no exchange, or has lost it. A frame's callbacks all ask for the same. */
static inline struct http2_stream *http2_stream_find(struct http2_session *session, int32_t id)
{
    if (session->recent == NULL || session->recent->id != id)
        session->recent = nghttp2_session_get_stream_user_data(session->frames, id);
    return session->recent;
}

static inline struct http2_session *http2_session_of(const struct http2_stream *stream)
{
    return stream->connection->session;
}

static inline void http2_stream_move(struct http2_stream *stream, enum stream_list list)
{
    struct http2_session *session = http2_session_of(stream);

    if (stream->list == list)
        return;
    TAILQ_REMOVE(&session->streams[stream->list], stream, link);
    TAILQ_INSERT_TAIL(&session->streams[list], stream, link);
    stream->list = list;
}

/* A client that is still sending when its reply ends may be stopped with RST_STREAM (RFC
 * 9113, 8.1), but some, such as curl 7.88, then discard the reply. So all but gRPC's get time to
 * finish. */
static inline bool http2_stream_would_linger(const struct http2_stream *stream)
{
    return !stream->has_input_ended && !stream->is_grpc;
}

/* Gives up the exchange, and `stream` with it. nghttp2 still sends what it has been given. */
void http2_stream_detach(struct http2_stream *stream);

/* The same, with RST_STREAM. */
void http2_stream_reset(struct http2_stream *stream, uint32_t error_code);

#endif
