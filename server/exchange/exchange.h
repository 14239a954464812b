/* One request and the reply that its handler builds: all that a protocol knows of handlers.
 * The protocol embeds an exchange in its work item and reuses it, request after request:
 *
 *     exchange_init, then { set input, exchange_begin, exchange_step..., exchange_end }...,
 *     then exchange_free
 *
 * One thread at a time may use it; between steps that thread may change. */
#ifndef SERVER_EXCHANGE_EXCHANGE_H
#define SERVER_EXCHANGE_EXCHANGE_H

#include <stdint.h>

#include "proto/http_head.h"
#include "proto/span.h"
#include "server/base/buffer.h"
#include "server/base/peer.h"
#include "server/exchange/arena.h"

struct route;
struct router;
struct tpoold_request;

/* Set by the protocol. What it points to stays unchanged until exchange_end. */
struct exchange_input {
    const struct router *router;
    const struct route *route;
    const struct peer *peer;
    const struct http_head *head;
    struct span raw;  /* the head, to which its offsets refer, and then the body */
    struct span body; /* with its chunk framing under ROUTE_RAW_BODY, else decoded */
    uint64_t number;  /* of this request on its connection, from 1 */
    uint64_t queue_ns;
    bool
        rehearsal; /* no client waits: a built-in handler reads its parameters, and takes no time */
    bool (*is_cancelled)(struct tpoold_request *request); /* may be NULL */
};

/* How the connection goes on once the reply's bytes so far are written. */
enum exchange_ending {
    EXCHANGE_KEEP,  /* the reply is whole */
    EXCHANGE_CLOSE, /* the reply is whole, and says "Connection: close" */
    EXCHANGE_CUT,   /* close, leaving the reply unfinished or unstarted */
    EXCHANGE_RESET, /* the same, with a TCP reset */
    EXCHANGE_HANG,  /* send no more, and wait for the client to leave */
};

/* What the steps so far have made; exchange_step leaves it fit to frame. A handler's mistake is
 * logged and becomes a 500 here, or EXCHANGE_CUT if an earlier step began the reply; lack of
 * memory becomes `out_of_memory`. The protocol drops a body that the method or status forbids. */
struct exchange_reply {
    int status;            /* 200 to 599; 0 if no reply has begun (a delay, or a fault) */
    struct buffer headers; /* whole "Name: value\r\n" lines; none that frames the message */
    bool has_date;         /* among them */
    int64_t length;        /* of the whole body, if the handler declared it; else -1 */
    struct buffer body;    /* this step's bytes; exchange_step empties it first */
    struct span borrowed;  /* this step's bytes instead, if any: valid as long as the input */
    enum exchange_ending ending;
    bool out_of_memory; /* the protocol answers 503 or cuts; the rest but `more` is void */
    bool more;          /* another step must run, even if the client is gone */
    uint64_t delay_ns;  /* before it, from when the client has taken this step's bytes */
};

/* The handlers' own, zeroed for each request. */
struct exchange_state {
    void (*step)(struct tpoold_request *request, void *state); /* NULL: the route's handler */
    void *step_state;
    uint64_t written; /* body bytes of the steps that have ended */
    int failure;      /* the status of the first one: 400, 500 or 503 */
    bool cancelled;
    bool last_step; /* it started cancelled */
    bool head_sent;
    bool has_type;
    bool sandboxed;
    bool gave_error; /* the reply is tpoold_error's */

    /* Strings that have been asked for, so that asking in every step costs nothing more. */
    const char *method, *path, *subpath, *query, *body, *peer;
};

struct tpoold_request {
    struct exchange_input input;
    struct exchange_reply reply;
    struct exchange_state state;
    struct arena arena;
};

/* Allocates nothing. All later memory is charged to `budget`, which may be NULL. */
void exchange_init(struct tpoold_request *request, struct budget *budget);
void exchange_begin(struct tpoold_request *request);

/* Runs the route's handler or, while reply.more, its next step. A step that starts cancelled
 * leaves reply.more false. Once a handler has seen that it is cancelled, it ends in EXCHANGE_CUT.
 */
void exchange_step(struct tpoold_request *request);

/* For the handlers' own use: forgets a reply whose head has not been sent. */
void exchange_discard_reply(struct tpoold_request *request);

/* Releases all but small buffers. Runs no handler code, so the loop may call it. */
void exchange_end(struct tpoold_request *request);
void exchange_free(struct tpoold_request *request);

#endif
