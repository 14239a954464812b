/* What one step of a request has to say, whatever protocol will carry it. */
#ifndef SERVER_HANDLER_REPLY_H
#define SERVER_HANDLER_REPLY_H

#include <stdint.h>

#include "proto/compiler.h"
#include "proto/span.h"
#include "server/base/buffer.h"

/* What follows the last step's bytes. The wire decides how its protocol says so. */
enum reply_ending {
    REPLY_WHOLE,
    REPLY_CLOSE,  /* whole, and the connection should end after it */
    REPLY_CUT,    /* unfinished or unstarted, in a way that the client can tell */
    REPLY_GOAWAY, /* the same, and the connection fails in its protocol's own way */
    REPLY_GARBLE, /* the same, but HTTP/1 first sends bytes that no client can parse */
    REPLY_DROP,   /* the same, and the socket is closed without a word */
    REPLY_RESET,  /* the same, with a TCP reset */
    REPLY_HANG,   /* nothing more, until the client leaves */
};

/* The status of an accepted WebSocket. The body of each of its steps is whole frames. */
#define REPLY_UPGRADE 101

/* Fields are whole "Name: value\r\n" lines, and none of them frames the message. A body that the
 * method or the status forbids has been dropped. */
struct reply {
    struct buffer hints; /* fields for a 103, which goes first */

    /* The head, which goes out with the step that `has_head`. */
    bool has_head;
    int status; /* 200 to 599, or REPLY_UPGRADE; 0 until the reply has begun */
    struct buffer headers;
    bool has_date;  /* among them */
    int64_t length; /* of the whole body, also after HEAD; -1 if it is not known or not allowed */

    /* This step's part of the body, as two segments. */
    struct buffer body;
    struct span borrowed; /* valid until the step's bytes have been written */

    bool has_close; /* on a WebSocket, that ends with a Close frame */

    bool is_last; /* after which the rest hold */
    enum reply_ending ending;
    struct buffer trailers;
};

static inline size_t reply_size(const struct reply *reply)
{
    return reply->body.size + reply->borrowed.size;
}

static inline bool reply_is_websocket(const struct reply *reply)
{
    return reply->status == REPLY_UPGRADE;
}

/* To `hints`, `headers` or `trailers`, unchecked. */
static ALWAYS_INLINE void reply_add_line(struct buffer *lines, struct span name, struct span value)
{
    size_t size = name.size + value.size + strlen(": \r\n");
    char *out = buffer_reserve(lines, size);
    if (out == NULL)
        return;

    out = span_put(span_put(out, name), SPAN(": "));
    span_put(span_put(out, value), SPAN("\r\n"));
    lines->size += size;
}

/* So that more may be appended to the body. */
static inline void reply_copy_borrowed(struct reply *reply)
{
    buffer_append(&reply->body, reply->borrowed.data, reply->borrowed.size);
    reply->borrowed = (struct span){NULL, 0};
}

/* Whether this step completes the reply. */
static inline bool reply_is_whole(const struct reply *reply)
{
    return reply->is_last && reply->ending <= REPLY_CLOSE;
}

#endif
