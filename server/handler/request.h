/* A request as its handler sees it. One thread at a time may use it; between steps that thread may
 * change. */
#ifndef SERVER_HANDLER_REQUEST_H
#define SERVER_HANDLER_REQUEST_H

#include <tpoold.h>

#include "proto/head.h"
#include "server/base/arena.h"
#include "server/base/peer.h"
#include "server/handler/reply.h"
#include "server/route/router.h"

struct dry_run;

/* Set before the first step. */
struct request_input {
    const struct router *router;
    const struct route *route;

    /* The route's, unless its handler knows better. NULL until there is a route. The loop may read
     * it while a pool thread has the request; relaxed, as the text is older than the request. */
    _Atomic(const char *) label;

    struct router_sets sets; /* held until the request ends */
    const struct peer *peer;
    struct head head;
    uint64_t number; /* on its connection, from 1 */
    uint64_t queue_ns;
    struct dry_run *dry_run; /* NULL for a client's request */

    /* Set before any step. */
    uint64_t started_ns; /* of this crossing */
    bool is_screening;   /* it is for the `before` hooks alone */
    struct span unread;  /* of the body; a step empties it when it takes it */
    bool is_complete;    /* nothing follows `unread` but `trailers` */
    struct span trailers;

    /* Lines that the `before` hooks added, or NULL. A refusal reads them while a pool thread may
     * have the request, so they never change; release and acquire. */
    _Atomic(const char *) hook_headers;
};

/* What the next step waits for, once this one's bytes are written. */
struct request_next {
    tpoold_step_t *step; /* NULL: none follows */
    void *state;
    uint64_t delay_ns;         /* with `reads` or `topic`, the longest wait; 0 is then no limit */
    bool follows;              /* at once, as part of this step */
    bool reads;                /* more of the body */
    uint32_t topic;            /* 0: none */
    const struct route *route; /* that the loop makes the request's first; or NULL */
};

/* The handlers' own, zeroed for each request. */
struct request_state {
    struct span body;                      /* what this step sees of the request's */
    uint64_t body_offset;                  /* how much of that came before */
    struct parts *parts;                   /* NULL until one is asked for */
    uint64_t written;                      /* body bytes of the steps that have ended */
    int failure;                           /* the status of the first one: see failure.h */
    const char *failure_cause;             /* if it is the client's */
    const struct problem *error;           /* tpoold_error's, or the like; or NULL */
    enum tpoold_message_type message_type; /* of `body` */
    tpoold_server_t *hook; /* the module whose `before` is running, or has answered */
    void *data;
    const char *nearest;       /* what its 404 says of the nearest stub, for the record; or NULL */
    struct deferred *deferred; /* the last first */
    bool is_screened;          /* every `before` has let it through */
    bool has_started;
    bool has_read;  /* it has asked for the body */
    bool cancelled; /* and a step has been told */
    bool unwanted;  /* its reply is complete, and further steps only clean up */
    bool last_step; /* it started cancelled */
    bool head_sent;
    bool has_type;
    bool sandboxed;

    /* Strings that have been asked for, so that asking in every step costs nothing more. */
    const char *method, *path, *subpath, *query, *body_text, *peer;
    char *fields;
    struct request_string *strings; /* those that are asked for by name */
};

struct tpoold_request {
    struct request_input input;
    struct request_next next;
    struct request_state state;
    struct reply reply;
    struct arena arena;
    struct budget account; /* that the two above are charged to */

    /* The loop may set this at any time. Relaxed: it guards no other memory. */
    atomic_bool is_cancelled;
};

/* Writes the text that `bytes` stand for, which is no longer than they are, and returns its size.
 */
typedef size_t request_decoder(char *out, struct span bytes);

request_decoder request_decode_plain, request_decode_form;

/* A string as tpoold.h describes it, of bytes that stay as they are until the request ends. Asking
 * again takes no more memory. NULL if `source.data` is. */
const char *request_string(struct tpoold_request *request, struct span source,
                           request_decoder *decoder);

static inline void request_set_label(struct tpoold_request *request, const char *label)
{
    atomic_store_explicit(&request->input.label, label, memory_order_relaxed);
}

/* The query that steers the route: its target's if it is scripted, and otherwise the client's. */
static inline struct span request_routed_query(const struct request_input *input)
{
    return input->route->target != NULL ? input->route->target->query : input->head.query;
}

/* Drops the leading slash if this is what tpoold_path gave. In a part of that, as in the subpath of
 * "//a", a leading slash is one that the client doubled. `request` may be NULL. */
static inline const char *request_relative_path(const struct tpoold_request *request,
                                                const char *path)
{
    const char *whole = request != NULL ? request->state.path : NULL;

    return path[0] == '/' && whole != NULL && strcmp(path, whole) == 0 ? path + 1 : path;
}

static inline bool request_streams_body(const struct tpoold_request *request)
{
    return (request->input.route->flags & TPOOLD_STREAM_BODY) != 0;
}

/* Whether tpoold_read has nothing more to give. */
static inline bool request_has_read_all(const struct tpoold_request *request)
{
    return request->input.is_complete && request->input.unread.size == 0 &&
           !reply_is_websocket(&request->reply);
}

/* Forgets this step's part of the body. */
static inline void reply_discard_body(struct tpoold_request *request)
{
    buffer_clear(&request->reply.body);
    request->reply.borrowed = (struct span){NULL, 0};
    request->reply.has_close = false;
}

/* Forgets a reply whose head has not been sent. */
static inline void reply_discard(struct tpoold_request *request)
{
    struct reply *reply = &request->reply;

    reply->status = 0;
    reply->has_date = false;
    reply->length = -1;
    reply->ending = REPLY_WHOLE;
    buffer_clear(&reply->headers);
    buffer_clear(&reply->trailers);
    reply_discard_body(request);
    request->state.has_type = false;
}

#endif
