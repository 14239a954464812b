/* What the server's own handlers may do beyond tpoold.h. A span lasts as long as the request. */
#ifndef SERVER_REPLY_BUILTIN_H
#define SERVER_REPLY_BUILTIN_H

#include <tpoold.h>

#include "server/exchange/request.h"
#include "server/exchange/router.h"

struct config;
struct service;
struct site;
struct stats;

const struct site *request_site(const tpoold_request_t *request);
const struct config *request_config(const tpoold_request_t *request);
struct stats *request_stats(const tpoold_request_t *request);

/* Only for a ROUTE_ON_LOOP. */
struct service *request_service(tpoold_request_t *request);

const struct router *request_router(const tpoold_request_t *request);
const struct peer *request_peer(const tpoold_request_t *request);

/* Its place on its connection, from 1; and how long it waited for a thread. */
uint64_t request_number(const tpoold_request_t *request);
uint64_t request_queue_ns(const tpoold_request_t *request);

/* NULL, unless no client waits: the handler should then read its parameters, and take no time. */
struct dry_run *request_dry_run(const tpoold_request_t *request);

/* What the handler left in the dry run of this scripted route, or NULL. */
const void *request_prepared(const tpoold_request_t *request);

/* The host and port that the client named; may be empty. */
struct span request_authority(const tpoold_request_t *request);

/* The headers, as lines for http_field_next. */
struct span request_fields(const tpoold_request_t *request);

/* The head as it was sent. */
struct span request_raw_head(const tpoold_request_t *request);

/* What tpoold_body gives. */
struct span request_body(const tpoold_request_t *request);

/* As the client sent them, still encoded. */
struct span request_method(const tpoold_request_t *request);
struct span request_path(const tpoold_request_t *request);
struct span request_query(const tpoold_request_t *request);

/* What steers the route, still encoded: what tpoold_subpath and tpoold_param read. They come from
 * the target of a scripted route, and otherwise from the client. */
struct span request_subpath(const tpoold_request_t *request);
struct span request_params(const tpoold_request_t *request);

/* request_params, for a caller that looks only for that name. A dry run then knows which names in
 * its target nothing reads. */
struct span request_params_for(const tpoold_request_t *request, struct dry_run_name name);

/* The first header of that name; `data` is NULL if there is none. */
struct span request_header(const tpoold_request_t *request, const char *name);

/* tpoold_alloc without the zeroing. */
void *request_alloc(tpoold_request_t *request, size_t size);

/* The same; but in a dry run, the memory lasts as long as the route. */
void *request_alloc_lasting(tpoold_request_t *request, size_t size);

/* Begins the reply, and gives this step's body to append to in place. Its failure to grow is
 * noticed when the step ends. */
struct buffer *reply_body(tpoold_request_t *request);

/* tpoold_write with no copy, for bytes of the request or of static storage. Only the last
 * write of a step is spared the copy. */
void reply_borrow(tpoold_request_t *request, struct span bytes);

/* tpoold_add_header for spans. */
void reply_add_header(tpoold_request_t *request, struct span name, struct span value);

/* tpoold_add_trailer for spans. */
void reply_add_trailer(tpoold_request_t *request, struct span name, struct span value);

/* Adds a header to a "103 Early Hints", which is sent when this step returns, ahead of any head. */
void reply_interim(tpoold_request_t *request, struct span name, struct span value);

/* Sets Content-Type to a constant of ours, which needs no check, unless the reply has one. */
void reply_set_type(tpoold_request_t *request, const char *type);

/* Ends with REPLY_CUT or a later ending, after sending the reply so far if one has begun. That
 * may be shorter than its declared length. */
void reply_fault(tpoold_request_t *request, enum reply_ending ending);

#endif
