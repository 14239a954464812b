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
 *   memory.c   nghttp2's allocator
 *
 * nghttp2's callbacks do no I/O and close nothing. They leave that to their caller. */
#ifndef SERVER_WIRE_HTTP2_SESSION_H
#define SERVER_WIRE_HTTP2_SESSION_H

#include <nghttp2/nghttp2.h>

#include "proto/grpc.h"
#include "server/wire/http2/http2.h"
#include "server/wire/wire.h"

#define HTTP2_FRAME_HEAD_BYTES 9
#define HTTP2_PAYLOAD_BYTES ((size_t)16 * 1024)

#define HTTP2_READ_BYTES ((size_t)128 * 1024)

/* Frames are gathered for one write until they are this long. */
#define HTTP2_WRITE_BYTES ((size_t)128 * 1024)

#define HTTP2_MEMORY_CLASSES 16

struct http2_memory {
    nghttp2_mem calls;
    struct budget *budget;
    struct budget sessions; /* the account for the large blocks, which last as long as those */
    struct spares spares[HTTP2_MEMORY_CLASSES]; /* by size */
};

/* For the process. */
struct http2 {
    struct wire wire;
    struct http2_memory memory;
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    uint64_t pass_ns;    /* tells the loop's passes apart */
    size_t pass_streams; /* opened in that one */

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

    uint64_t deadline_ns; /* from grpc-timeout; 0: none */
    uint64_t stall_ns;    /* when the client will have kept it waiting too long; 0: it does not */
    struct pace pace;     /* at which the client opens its window */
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
    bool is_unfinished;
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
    int32_t last_id;                       /* the highest stream that the client has opened */
    int32_t skipped_after, skipped_before; /* the last ids that it passed over lie between these */

    enum http2_phase phase;
    uint64_t warned_ns;
    enum reply_ending fault; /* REPLY_DROP or REPLY_RESET, once a reply has asked for it */
    bool is_leaving;         /* in a drain, for another worker, or as a reply has asked */
    bool has_called;         /* by gRPC */

    char *backlog; /* what the last write left, if it fell short; it holds `unsent` */
    size_t backlog_size;
    struct iovec unsent;
    uint64_t sent;    /* bytes of bodies */
    struct pace pace; /* at which the client opens the connection's window for those */

    unsigned max_streams;
    unsigned waste; /* frames that did no work, less those that did */
    uint64_t waste_since_ns;
};

static inline struct http2 *http2_of(const struct connection *connection)
{
    return CONTAINER_OF(wire_of(connection), struct http2, wire);
}

static inline const struct config *http2_config(const struct http2_session *session)
{
    return session->connection->protocol->service->config;
}

static inline enum progress http2_close(struct http2_session *session, enum close_reason reason)
{
    return connection_close(session->connection, reason);
}

/* ---- session.c ---- */

/* Gives the connection a session, with our SETTINGS queued. NULL for lack of memory. */
struct http2_session *http2_session_new(struct connection *connection);

void http2_drop_backlog(struct http2_session *session);

/* It must have no stream. */
void http2_session_free(struct http2_session *session);

/* Ends the connection in order (RFC 9113, 6.8), if it is leaving or its worker drains: a warning
 * first, as streams may be on their way, and the last stream's number once the client has seen that
 * or has had time to. Some clients, such as httpx, fail their open streams at any GOAWAY, so the
 * warning goes with the last reply; but at once to a client that opens another stream meanwhile, or
 * has made a gRPC call. One that is idle in a drain gets a moment to ask, as on HTTP/1. */
void http2_say_goodbye(struct http2_session *session);

/* Does nothing the second time. */
void http2_name_last_stream(struct http2_session *session);

/* Ends it with GOAWAY, and gives up its streams. */
void http2_fail(struct http2_session *session, uint32_t error_code);

/* The same, and counts it as the client's fault. `cause` is static. */
void http2_fail_client(struct http2_session *session, uint32_t error_code, const char *cause);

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
    return stream->exchange.connection->session;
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
void http2_stream_close(struct http2_stream *stream, enum close_reason reason);

static inline void http2_stream_detach(struct http2_stream *stream)
{
    http2_stream_close(stream, CLOSE_FINISHED);
}

/* The same, with RST_STREAM. */
void http2_stream_reset(struct http2_stream *stream, uint32_t error_code);

/* ---- memory.c ---- */

/* It starts as zeros, and must last until `all` is closed. */
void http2_memory_open(struct http2_memory *memory, struct exchanges *all);

/* Whether there is room for another connection. */
bool http2_memory_admits_session(const struct http2_memory *memory);

/* A block that --max-buffered counts but cannot refuse: all the streams of a connection would fail
 * with it. NULL if the system has no memory. */
void *http2_memory_insist(struct http2_memory *memory, size_t size);

/* Takes NULL too. */
void http2_memory_release(void *data);

/* ---- reply.c ---- */

/* Gives nghttp2 the exchange's output, which is new. */
void http2_reply_begin(struct http2_stream *stream);

/* nghttp2 has sent a header block, or the last of a step's body. */
void http2_reply_note_part(struct http2_stream *stream);

/* Refuses a stream that has no exchange, for lack of memory. False if even that fails. */
bool http2_reply_no_memory(struct http2_session *session, int32_t id);

/* Sends "100 Continue". False if it has detached the stream. */
bool http2_reply_continue(struct http2_stream *stream);

/* Ends a gRPC call at any point of its reply, and detaches it. */
void http2_reply_end_call(struct http2_stream *stream, enum grpc_code code, const char *message);

/* False once a refusal has taken the place of the output, which may then not be read. */
static inline bool http2_reply_is_current(const struct http2_stream *stream)
{
    return stream->output != NULL && stream->output == exchange_output(&stream->exchange);
}

/* ---- send.c ---- */

void http2_set_send_callbacks(nghttp2_session_callbacks *callbacks);

/* Writes one batch. PROGRESS_MOVED if another may follow. */
enum progress http2_send(struct http2_session *session);

/* ---- stream.c ---- */

/* Does all that can be done for the streams in STREAM_DUE, and empties that. */
void http2_streams_advance(struct http2_session *session);

/* Starts the deadlines of those in STREAM_SENDING, and empties that. */
void http2_streams_watch(struct http2_session *session);

/* ---- head.c ---- */

/* nghttp2 has checked the characters of each field, and their order. Either of these may refuse the
 * request. */
void http2_head_add(struct http2_block *block, struct span name, struct span value);
void http2_trailer_add(struct http2_block *block, struct span name, struct span value);

/* Routes and admits the request, or refuses it. */
void http2_head_finish(struct http2_block *block, bool has_body);

/* ---- receive.c ---- */

void http2_set_receive_callbacks(nghttp2_session_callbacks *callbacks);

enum progress http2_take_input(struct http2_session *session, struct span bytes);

/* Makes one read. */
enum progress http2_receive(struct http2_session *session);

#endif
