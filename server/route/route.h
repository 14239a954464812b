/* Routes, found by their path in a time that does not grow with their number. Once a set is built,
 * any thread may ask it.
 *
 * Of the routes that take a path, the best is found from the left: at the first segment where they
 * differ, a literal beats {name} with text around it, which beats a bare {name}, which beats the
 * rest. On one path, an exact route beats a prefix, and a named method beats any. */
#ifndef SERVER_ROUTE_ROUTE_H
#define SERVER_ROUTE_ROUTE_H

#include <tpoold.h>

#include "proto/head.h"
#include "server/base/arena.h"
#include "server/base/error.h"

/* Flags beside TPOOLD_*, which a module may not use. */
enum {
    ROUTE_RAW_BODY = 1 << 16, /* the body keeps its chunk framing */
    ROUTE_ON_LOOP = 1 << 17,  /* each step runs on the loop, and never blocks */
    ROUTE_PLAIN = 1 << 18,    /* its path is no pattern, and is compared with the decoded path */
    ROUTE_ENCODED = 1 << 19,  /* its path is percent-encoded */
    ROUTE_MESSAGE = 1 << 23,  /* of --tcp: its requests have no head, and need no reply */
    ROUTE_DECODES_BODY = 1 << 24,  /* needs the router's `working_bytes` beside a large body */
    ROUTE_TARGET_OF_ANY = 1 << 25, /* as a target, it takes every method */
    ROUTE_SPEAKS_GRPC = 1 << 26,   /* answers a call without its messages */
    ROUTE_MAY_PASS = 1 << 27,      /* scripted, and may leave a request to the route behind it */
    ROUTE_OF_STUBS = 1 << 28,      /* if no stub takes a request, it goes to the route past them */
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
    const tpoold_route_t *declared; /* in that module's table; or NULL */

    /* "GET /users/{id}", or "/users/{id}" for any method; "fallback"; "grpc"; or "none" for the
     * router's own answers. It is the same in every worker, and holds nothing that a client sent.
     */
    const char *label;

    const struct route_target *target; /* NULL unless it is scripted */
    const void *prepared;              /* what its handler kept from the target's dry run */
    const struct route
        *front; /* in a request's own copy: what may pass to it, whose handler it has */
};

/* For messages: the method, or "any method on". */
const char *route_method_name(const struct route *route);

/* Methods are short, and a call of memcmp would cost more than it saves. */
static inline bool route_same_method(struct span a, struct span b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++) {
        if (a.data[i] != b.data[i])
            return false;
    }
    return true;
}

static inline bool route_takes_method(const struct route *route, struct span method)
{
    return route->method.size == 0 || route_same_method(route->method, method) ||
           (span_equals(method, SPAN("HEAD")) && span_equals(route->method, SPAN("GET")));
}

/* Of a route in a set: whether it is scripted, and may leave a request to another. */
static inline bool route_may_pass(const struct route *route)
{
    return route->target != NULL && (route->target->routes->flags & ROUTE_MAY_PASS) != 0;
}

/* What follows the route's path and its slash in a path that it takes, still encoded. */
struct span route_subpath(const struct route *route, struct span path);

/* ---- Sets of routes ---- */

struct route_set;

/* The caller has the first hold on it. NULL if there is no memory. */
struct route_set *route_set_new(void);

/* The last release frees it. Both are for the loop's thread, and take NULL too. */
struct route_set *route_set_hold(struct route_set *set);
void route_set_release(struct route_set *set);

/* Memory that lasts as long as the set. */
struct arena *route_set_arena(struct route_set *set);

/* Returns the set's own copy, which has a number and a label. What `route` points to must last as
 * long as the set. NULL if there is no memory, or if it clashes with an earlier route. */
struct route *route_set_add(struct route_set *set, const struct route *route, struct error *error);

/* The calls below take NULL as an empty set. A `path` starts with a slash, and is still encoded. */

/* The routes in the order they were added, and then NULL. */
const struct route *route_set_at(const struct route_set *set, size_t index);

/* The best route that takes the request, or NULL. An empty `method` finds one that takes any.
 * It is NULL too in place of a module's route that would lose if each "%2F" were a slash. */
const struct route *route_set_find(const struct route_set *set, struct span method,
                                   struct span path);

/* Returns true to stop there. */
typedef bool route_visitor(const struct route *route, void *context);

/* Shows `visit` the routes that take `path`, whatever their method: best first, and perhaps some
 * twice. Returns the one that it stopped at, or NULL. With a NULL `visit` that is the first. */
const struct route *route_set_visit(const struct route_set *set, struct span path,
                                    route_visitor *visit, void *context);

#endif
