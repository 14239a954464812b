/* A connection's HTTP/1 state, from the first byte of a request until the last of its reply is
 * written. An idle connection has none.
 *
 * Replies leave in order, so a session reads the next request only when it has no exchange. The
 * exception is a batch: pipelined requests for quick routes, which have arrived together. */
#ifndef SERVER_WIRE_HTTP1_SESSION_H
#define SERVER_WIRE_HTTP1_SESSION_H

#include "proto/http_chunked.h"
#include "server/wire/http1/frame.h"
#include "server/wire/http1/http1.h"

#define SESSION_BATCH 16

/* For the process. */
struct http1 {
    struct protocol protocol;
    struct exchange_wire wire;
    struct http1_successors successors;
    struct spares sessions;
    struct budget overdraft; /* so that a probe can be read whatever else is held */
};

struct http1_exchange {
    struct exchange exchange;

    /* Fixed once it is submitted. */
    struct connection *connection;
    struct frame_terms terms;
    bool asks_to_close;
    bool has_successor;    /* whose head has been read, and which a drain must answer too */
    bool closes_if_unread; /* the body is too large to drop, or may never come */

    struct http1_exchange *next; /* the loop's */
    struct frame frame;          /* the pool's while it is lent */
};

/* What the next bytes of input are. */
enum session_input {
    INPUT_HEAD,
    INPUT_BODY,
    INPUT_IGNORED, /* a fault: waiting for the client to leave */
};

/* Finding out whether a client whose input has ended is still there. */
enum session_knock {
    KNOCK_UNNEEDED,
    KNOCK_SCHEDULED,
    KNOCK_DUE,
    KNOCK_SENT, /* or any other byte, which serves as well */
};

/* The body that is arriving. */
struct session_body {
    struct http1_exchange *receiver; /* NULL once that has ended, and the rest is dropped */
    bool is_invited;                 /* its exchange has asked for it */
    bool owes_continue;
    bool is_chunked;
    uint64_t bytes_left; /* unless it is chunked */
    uint64_t limit;      /* if it is */
    struct http_chunked chunks;
};

struct session {
    /* Zeros at first. */
    struct http1_exchange *first; /* oldest */
    struct http1_exchange *last;
    size_t used; /* of `input` */
    enum session_input expects;
    enum http_result parsed; /* what `head` is so far */
    struct http_head head;

    struct iovec ahead; /* goes out before any reply: "100 Continue", or a knock */
    size_t early_bytes; /* of the next head, which a knock has sent */
    enum session_knock knock;
    bool is_watched;     /* by connection_watch_peer */
    bool is_flushing;    /* the last write fell short */
    bool is_in_chunks;   /* the reply that is under way */
    bool is_undelimited; /* the same */
    bool has_refusal;    /* in `refusal` */

    struct connection *connection;
    struct buffer input;
    struct session_body body;
    struct frame refusal;
    struct buffer
        refusal_bytes; /* outside the budget, so that it can say that the budget is spent */
    struct spare spare;
};

static inline struct http1 *http1_of(const struct connection *connection)
{
    return CONTAINER_OF(connection->protocol, struct http1, protocol);
}

static inline struct http1_exchange *http1_exchange_of(struct exchange *exchange)
{
    return CONTAINER_OF(exchange, struct http1_exchange, exchange);
}

static inline const struct config *session_config(const struct session *session)
{
    return session->connection->protocol->service->config;
}

/* Input that no request has taken. */
static inline struct span session_unused(const struct session *session)
{
    return span_after(buffer_span(&session->input), session->used);
}

static inline enum progress session_close(struct session *session, enum close_reason reason)
{
    connection_close(session->connection, reason);
    return PROGRESS_CLOSED;
}

static inline enum progress session_linger(struct session *session)
{
    connection_linger(session->connection);
    return PROGRESS_CLOSED;
}

/* Gives the connection a session. On failure, closes it and returns NULL. */
struct session *session_new(struct connection *connection);

/* It must have no exchange. */
void session_free(struct session *session);

/* Hands the connection to `successor`, with the unused input, and frees the session. It must have
 * no output in hand, and no exchange but one that has upgraded, which goes along. */
enum progress session_switch(struct session *session, struct protocol *successor);

/* The `destroy` of its spares. */
void session_destroy(struct spare *spare);

/* Opens an exchange for `head`, or for as much of it as was sound, and finds its route if it is
 * whole. It is not yet the session's. NULL for lack of memory. */
struct http1_exchange *session_open_exchange(struct session *session);

/* Makes it the session's last, and moves past its head. */
void session_add_exchange(struct session *session, struct http1_exchange *request);

/* Takes the first out of the session, for the caller to detach. */
struct exchange *session_take_exchange(struct session *session);

#endif
