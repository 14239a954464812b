/* The one encoder of HTTP/1 replies. Any thread may call it. */
#ifndef SERVER_WIRE_HTTP1_FRAME_H
#define SERVER_WIRE_HTTP1_FRAME_H

#include <sys/uio.h>

#include "server/handler/reply.h"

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
    size_t size;    /* with the reply's file, which follows the parts */
    size_t body_at; /* where the body's own bytes start */
    size_t sent;
};

/* `frame` is as the last step left it. It points into `bytes`, which this fills anew, and into
 * `reply`. False for lack of memory. */
bool frame_reply(struct frame *frame, const struct reply *reply, struct frame_terms terms,
                 struct buffer *bytes);

/* Fills `parts` with what is still to be sent, and returns how many. */
int frame_rest(const struct frame *frame, struct iovec parts[FRAME_PARTS]);

/* What is still to be sent of the reply's file. */
struct file_range frame_file_rest(const struct frame *frame, const struct reply *reply);

/* Notes that `size` more bytes were sent, and returns how many of them were the body's. */
size_t frame_advance(struct frame *frame, size_t size, const struct reply *reply);

#endif
