/* What the server's own handlers may do beyond tpoold.h. A span lasts as long as the request. */
#ifndef SERVER_HANDLER_BUILTIN_H
#define SERVER_HANDLER_BUILTIN_H

#include <tpoold.h>

#include "proto/grpc.h"
#include "proto/span.h"
#include "server/handler/request.h"
#include "server/route/router.h"

/* ---- The server ---- */

static inline const struct config *request_config(const tpoold_request_t *request)
{
    return request->input.router->config;
}

static inline struct stats *request_stats(const tpoold_request_t *request)
{
    return request->input.router->modules->stats;
}

static inline struct modules *request_modules(const tpoold_request_t *request)
{
    return request->input.router->modules;
}

/* ---- The request ---- */

static inline const struct peer *request_peer(const tpoold_request_t *request)
{
    return request->input.peer;
}

static inline const struct head *request_head(const tpoold_request_t *request)
{
    return &request->input.head;
}

/* The headers, as lines for http_field_next. */
static inline struct span request_fields(const tpoold_request_t *request)
{
    return request->input.head.fields;
}

/* What tpoold_body gives. */
static inline struct span request_body(const tpoold_request_t *request)
{
    return request->state.body;
}

/* As the client sent them, still encoded. */
static inline struct span request_method(const tpoold_request_t *request)
{
    return request->input.head.method;
}

static inline struct span request_path(const tpoold_request_t *request)
{
    return request->input.head.path;
}

static inline struct span request_query(const tpoold_request_t *request)
{
    return request->input.head.query;
}

/* What steers the route, still encoded: what tpoold_subpath and tpoold_param read. They come from
 * the target of a scripted route, and otherwise from the client. */
struct span request_subpath(const tpoold_request_t *request);
struct span request_params(const tpoold_request_t *request);

/* The first header of that name; `data` is NULL if there is none. */
static inline struct span request_header(const tpoold_request_t *request, const char *name)
{
    return head_find(&request->input.head, span_of(name));
}

/* tpoold_alloc without the zeroing. */
void *request_alloc(tpoold_request_t *request, size_t size);

/* Leaves the request to another route, on that route's terms. It
 * counts as scheduling a step. The caller's route must not stream its body, and it must have made
 * no reply. `route` must last as long as the request, and not be ROUTE_ON_LOOP. */
void request_pass(tpoold_request_t *request, const struct route *route);

/* ---- The reply ---- */

/* The slow half of reply_body. */
struct buffer *reply_body_in_general(tpoold_request_t *request);

/* Begins the reply, and gives this step's body to append to in place. Its failure to grow is
 * noticed when the step ends. */
static inline struct buffer *reply_body(tpoold_request_t *request)
{
    struct reply *reply = &request->reply;

    if (reply->status == 0)
        reply->status = 200;
    if (reply->borrowed.size > 0 || reply_is_websocket(reply))
        return reply_body_in_general(request);
    return &reply->body;
}

/* How much of a long body a step should make. Each step costs a crossing and a write; but once half
 * the budget is spent they are small, so that downloads never exhaust it. */
size_t reply_step_bytes(const tpoold_request_t *request);

/* tpoold_write with no copy, for bytes of the request or of static storage. Only the last
 * write of a step is spared the copy. */
static inline void reply_borrow(tpoold_request_t *request, struct span bytes)
{
    reply_body(request);
    request->reply.borrowed = bytes;
}

/* The first header of that name that has been added; `data` is NULL if there is none. */
static inline struct span reply_find_header(const tpoold_request_t *request, const char *name)
{
    return http_field_first(buffer_span(&request->reply.headers), span_of(name));
}

/* tpoold_add_header for spans. */
void reply_add_header(tpoold_request_t *request, struct span name, struct span value);

/* tpoold_add_trailer for spans. */
void reply_add_trailer(tpoold_request_t *request, struct span name, struct span value);

/* Adds a header to a "103 Early Hints", which is sent when this step returns, ahead of any head. */
void reply_interim(tpoold_request_t *request, struct span name, struct span value);

/* Sets Content-Type to a constant of ours, which needs no check, unless the reply has one. */
static ALWAYS_INLINE void reply_set_type(tpoold_request_t *request, const char *type)
{
    if (request->state.has_type)
        return;
    request->state.has_type = true;
    reply_add_line(&request->reply.headers, SPAN("Content-Type"), span_of(type));
}

/* The reply gets no Content-Type but one that has been added. */
static inline void reply_leave_untyped(tpoold_request_t *request)
{
    request->state.has_type = true;
}

/* tpoold_send_file with no ETag or Last-Modified, and deaf to ranges and conditions. */
void reply_send_whole_file(tpoold_request_t *request, int fd);

/* Ends with REPLY_CUT or a later ending, after sending the reply so far if one has begun. That
 * may be shorter than its declared length. */
static inline void reply_fault(tpoold_request_t *request, enum reply_ending ending)
{
    request->reply.ending = ending;
}

/* tpoold_set_cookie with no defaults, for a value that may hold any bytes. NULL `data` deletes the
 * cookie. */
void cookie_set(tpoold_request_t *request, struct span name, struct span value,
                const char *attributes);

/* ---- gRPC: the status is always 200, and the outcome follows as a code in the trailers ---- */

bool grpc_is_call(const struct head *head);

/* Begins the reply, before any message is written. */
void grpc_begin(tpoold_request_t *request);

/* Ends it, having begun it if need be. `message` is NULL, or printable ASCII with no '%'. */
void grpc_finish(tpoold_request_t *request, enum grpc_code code, const char *message);

#endif
