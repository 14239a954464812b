/* One route: what makes it valid, and which requests it takes. */
#ifndef SERVER_EXCHANGE_ROUTE_H
#define SERVER_EXCHANGE_ROUTE_H

#include <tpoold.h>

#include "server/base/error.h"
#include "server/exchange/head.h"

#define ROUTE_MAX_PATH 255

/* Flags beside TPOOLD_*, which a module may not use. */
enum {
    ROUTE_RAW_BODY = 1 << 16,     /* the body keeps its chunk framing */
    ROUTE_ON_LOOP = 1 << 17,      /* runs on the loop, in one step, and never blocks */
    ROUTE_FALLBACK = 1 << 18,     /* set by the router: the request came by way of --fallback */
    ROUTE_DECODES_BODY = 1 << 24, /* needs site_working_bytes beside a large body */
};

/* A tpoold_route_t, as the router holds it. */
struct route {
    struct span method; /* empty: any. This and `path` end with a NUL too. */
    struct span path;
    void (*handler)(tpoold_request_t *request);
    unsigned flags;
    uint64_t max_body; /* 0: --max-body */
    unsigned number;   /* its place among the router's routes */
    const char *summary;
    tpoold_server_t *server; /* its module's; NULL for the server's own routes */
};

/* Room to decode more of a path than any route can match. */
struct route_scratch {
    char bytes[3 * (ROUTE_MAX_PATH + 2)];
};

/* Checks a declared route, and fills `route` from it. */
int route_init(struct route *route, const tpoold_route_t *declared, tpoold_server_t *server,
               struct error *error);

/* For messages: the method, or "any method on". */
const char *route_method_name(const struct route *route);

/* Whether it would be unclear which of the two takes some request. */
bool route_clashes(const struct route *a, const struct route *b);

/* A request's path as routes are compared with it: decoded, and perhaps cut short. */
struct span route_decode_path(struct span path, struct route_scratch *scratch);

/* Whether the first `size` bytes of a path are whole segments. */
static inline bool route_splits_at(struct span path, size_t size)
{
    return size == path.size || path.data[size - 1] == '/' || path.data[size] == '/';
}

bool route_takes_path(const struct route *route, struct span decoded_path);

/* 0 if the route does not take `method`. Of two routes with one path, the higher rank wins. */
int route_rank(const struct route *route, struct span method);

/* What follows the route's path and its slash in a path that it takes; both are still encoded. */
struct span route_subpath(const struct route *route, struct span path);

#endif
