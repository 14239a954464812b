/* Which handler answers a request. A router is fixed once it is built, so any thread may ask. */
#ifndef SERVER_HANDLERS_ROUTER_H
#define SERVER_HANDLERS_ROUTER_H

#include <tpoold.h>

#include "proto/http_head.h"
#include "proto/span.h"
#include "server/base/error.h"

#define ROUTE_MAX_PATH 255

/* Flags beside TPOOLD_*, which a module may not use. */
enum {
    ROUTE_RAW_BODY = 1 << 16, /* the body keeps its chunk framing */
    ROUTE_ON_LOOP = 1 << 17,  /* runs on the loop, in one step, and never blocks */
    ROUTE_FALLBACK = 1 << 18, /* set by the router: the request came by way of --fallback */
};

/* A tpoold_route_t, as the router holds it. */
struct route {
    struct span method; /* empty: any. This and `path` end with a NUL too. */
    struct span path;
    void (*handler)(tpoold_request_t *request);
    unsigned flags;
    const char *summary;
    tpoold_server_t *server; /* its module's; NULL for the router's own answers */
};

struct router;
struct site;

/* `raw` starts with the bytes that `head` was parsed from. Never NULL: 404, 405 and the answers to
 * OPTIONS are routes too. */
const struct route *router_find(const struct router *router, const char *raw,
                                const struct http_head *head);

/* The routes in the order they were added, and then NULL. */
const struct route *router_route_at(const struct router *router, size_t index);

/* The X-Served-By line with its CRLF, or nothing, for replies that no handler makes. */
struct span router_served_by(const struct router *router);

#endif
