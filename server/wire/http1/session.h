/* A connection's HTTP/1 state, from the first byte of a request until the last of its reply is
 * written. An idle connection has none.
 *
 * Replies leave in order, so a session reads the next request only when it has no exchange. The
 * exception is a batch: pipelined requests for quick routes, which have arrived together. */
#ifndef SERVER_WIRE_HTTP1_SESSION_H
#define SERVER_WIRE_HTTP1_SESSION_H

#include "proto/http_chunked.h"
#include "server/wire/http1/http1.h"
#include "server/wire/wire.h"

#define SESSION_BATCH 16

/* What comes before the body, its two segments, and what comes after. */
#define FRAME_PARTS 4

/* What the request allows its reply. */
struct frame_terms {
    uint8_t minor_version;
    bool keep_alive;
    bool is_head;
};

/* One step of a reply, as bytes. */
struct frame {
    /* Chosen with the head. */
    bool chunked;
    bool delimited; /* the client can tell the body's end without a close */
    bool keep_alive;

    struct iovec parts[FRAME_PARTS];
    int count;
    size_t size;
    size_t body_at; /* where the body's own bytes start */
    size_t sent;
};

/* For the process. */
struct http1 {
    struct wire wire;
    struct http1_successors successors;
    struct spares sessions;
};

struct http1_exchange {
    struct exchange exchange;

    /* Fixed once it is submitted. */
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

    struct iovec ahead;  /* goes out before any reply: "100 Continue", or a knock */
    size_t early_bytes;  /* of the next head, which a knock has sent */
    bool has_knocked;    /* since its first exchange began */
    bool is_in_chunks;   /* the reply that is under way */
    bool is_undelimited; /* the same */
    bool has_refusal;    /* in `refusal` */

    struct connection *connection;
    struct buffer input;
    struct session_body body;
    struct frame refusal;
    struct buffer refusal_bytes;
    struct spare spare;
};

static inline struct http1 *http1_of(const struct connection *connection)
{
    return CONTAINER_OF(wire_of(connection), struct http1, wire);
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
    return connection_close(session->connection, reason);
}

static inline enum progress session_linger(struct session *session)
{
    return connection_linger(session->connection);
}

/* ---- session.c ---- */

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

/* ---- frame.c ---- */

/* `frame` is as the last step left it. It points into `bytes`, which this fills anew, and into
 * `reply`. False for lack of memory. */
bool frame_reply(struct frame *frame, const struct reply *reply, struct frame_terms terms,
                 struct buffer *bytes);

/* Fills `parts` with what is still to be sent, and returns how many. */
static inline int frame_rest(const struct frame *frame, struct iovec parts[FRAME_PARTS])
{
    size_t skip = frame->sent;
    int count = 0;

    for (int i = 0; i < frame->count; i++) {
        struct iovec part = frame->parts[i];
        if (skip < part.iov_len)
            parts[count++] = (struct iovec){(char *)part.iov_base + skip, part.iov_len - skip};
        skip -= MIN(skip, part.iov_len);
    }
    return count;
}

/* Notes that `size` more bytes were sent, and returns how many of them were the body's. */
static inline size_t frame_advance(struct frame *frame, size_t size, const struct reply *reply)
{
    size_t from = MAX(frame->sent, frame->body_at);

    frame->sent += size;

    size_t to = MIN(frame->sent, frame->body_at + reply_size(reply));
    return to > from ? to - from : 0;
}

/* ---- body.c ---- */

/* For the session's last exchange, whose head was `head` and promised a body. Gives it what came
 * with that. */
void http1_body_begin(struct session *session, const struct http_head *head);

/* Under INPUT_BODY: once the exchange wants its body, makes "100 Continue" the next output if that
 * is owed. */
void http1_body_invite(struct session *session);

/* Under INPUT_BODY. */
enum progress http1_body_read(struct session *session);

/* The receiver has ended. Whether the rest of the body can be dropped; if not, close. */
bool http1_body_give_up(struct session *session);

extern const struct http_error http1_cut_short;

/* ---- send.c ---- */

static inline bool http1_has_output(const struct session *session)
{
    return session->connection->is_flushing || session->ahead.iov_len > 0 ||
           (session->first != NULL && exchange_output(&session->first->exchange) != NULL);
}

/* When there is output. PROGRESS_STUCK once no more can be sent for now. */
enum progress http1_send(struct session *session);

/* ---- receive.c ---- */

/* Whether there may be anything to read, or to submit. */
static inline bool http1_has_input(const struct session *session)
{
    if (session->expects != INPUT_HEAD)
        return true;
    if (session->first != NULL)
        return exchange_is_ready(&session->first->exchange);
    return session_unused(session).size > 0 || connection_has_input(session->connection);
}

/* When there may be: reads, frames a request, or submits. */
enum progress http1_receive(struct session *session);

/* Refuses the request whose head is being read. */
enum progress http1_refuse_head(struct session *session, struct exchange_refusal refusal);

#endif
