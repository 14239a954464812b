/* One route: what makes it valid, and what it makes of a request's method and path. */
#ifndef SERVER_ROUTE_ROUTE_H
#define SERVER_ROUTE_ROUTE_H

#include <tpoold.h>

#include "server/base/error.h"
#include "server/handler/head.h"

/* Flags beside TPOOLD_*, which a module may not use. */
enum {
    ROUTE_RAW_BODY = 1 << 16, /* the body keeps its chunk framing */
    ROUTE_ON_LOOP = 1 << 17,  /* each step runs on the loop, and never blocks */
    ROUTE_PLAIN = 1 << 18,    /* its path is no pattern, and is compared with the decoded path */
    ROUTE_ENCODED = 1 << 19,  /* its path is percent-encoded */
    ROUTE_MESSAGE = 1 << 23,  /* of --tcp: its requests have no head, and need no reply */
    ROUTE_DECODES_BODY = 1 << 24, /* needs site_working_bytes beside a large body */
};

struct route;

/* What a scripted route answers as. Its spans are still encoded. */
struct route_target {
    struct span path;
    struct span query;

    /* Copies of the routes that have that path, best first, and then of the router's answers to
     * OPTIONS and to a wrong method. Each has this target and the scripted route's label. */
    const struct route *routes;
    size_t count; /* without the answers */
};

/* A tpoold_route_t, or a --route, as the router holds it. */
struct route {
    struct span method; /* empty: any. This and `path` end with a NUL too. */
    struct span path;
    void (*handler)(tpoold_request_t *request);
    unsigned flags;
    uint64_t max_body;         /* 0: --max-body */
    struct route_limit *limit; /* NULL: none */
    unsigned number;           /* its place in its set */
    const char *summary;
    const char *owner;       /* as errors name it; one address for all of an owner's routes */
    tpoold_server_t *server; /* its module's; NULL for the server's own routes */

    /* "GET /users/{id}", or "/users/{id}" for any method; "fallback"; "grpc"; or "none" for the
     * router's own answers. It is the same in every worker, and holds nothing that a client sent.
     */
    const char *label;

    const struct route_target *target; /* NULL unless it is scripted */
    const void *prepared;              /* what its handler kept from the target's dry run */
};

/* Checks a declared route, and fills `route` from it. */
int route_init(struct route *route, const tpoold_route_t *declared, tpoold_server_t *server,
               struct error *error);

/* For messages: the method, or "any method on". */
const char *route_method_name(const struct route *route);

static inline bool route_takes_method(const struct route *route, struct span method)
{
    return route->method.size == 0 || span_equals(route->method, method) ||
           (span_equals(method, SPAN("HEAD")) && span_equals(route->method, SPAN("GET")));
}

/* What follows the route's path and its slash in a path that it takes, still encoded. */
struct span route_subpath(const struct route *route, struct span path);

#endif
