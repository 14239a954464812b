/* Which handler answers a request. It asks in turn the scripted routes of --route, the stubs, the
 * fixed routes of modules and built-in endpoints, and --fallback. The loop's thread may replace all
 * but the fixed ones. All else is fixed once it is built, so any thread may ask. */
#ifndef SERVER_ROUTE_ROUTER_H
#define SERVER_ROUTE_ROUTER_H

#include "server/base/buffer.h"
#include "server/module/module.h"
#include "server/route/route.h"

struct sequences;

/* The stubs, as far as the router knows them. */
struct router_stubs {
    /* A route that tries those that may take the request, or NULL if none can. It may turn out to
     * pass the request on. With `only_named`, no pattern counts. Any thread may call it. */
    const struct route *(*find)(const struct router_stubs *stubs, const struct head *head,
                                bool only_named);
    struct route not_found; /* in place of the router's */

    size_t holds;
    void (*free)(struct router_stubs *stubs);
};

/* The sets that can be replaced. Any may be NULL. */
struct router_sets {
    struct route_set *routes;
    struct route_set *fallback;
    struct router_stubs *stubs;
};

/* The handlers for requests that no route takes. */
struct router_answers {
    void (*not_found)(tpoold_request_t *request);
    void (*unimplemented)(tpoold_request_t *request); /* to a gRPC call */
    void (*wrong_method)(tpoold_request_t *request);
    void (*options)(tpoold_request_t *request);   /* for a path, or for the whole server */
    void (*preflight)(tpoold_request_t *request); /* of CORS */
};

struct router {
    /* What its routes' handlers share. */
    const struct config *config;
    struct modules *modules;
    struct sequences *sequences;

    /* The most that a ROUTE_DECODES_BODY takes beside a body of that size. */
    uint64_t (*working_bytes)(const struct config *config, const struct head *head,
                              uint64_t body_size);

    /* NULL, or a last chance before the 404. It returns NULL to pass. */
    const struct route *(*last_resort)(const struct head *head);

    struct route_set *fixed;
    struct route_set *targets;
    struct router_sets sets;                /* the loop's */
    bool has_sets;                          /* likewise */
    const struct string_list *cors_origins; /* NULL: none */
    bool adds_headers;                      /* router_add_headers has any */
    struct route not_found, unimplemented, wrong_method, options, preflight;
};

/* The admin listener's router has no CORS, and gives its own answers on the loop. False if there
 * is no memory; router_close follows either way. What a router is given must outlive it. */
bool router_open(struct router *router, struct modules *modules,
                 const struct router_answers *answers, bool for_admin);
void router_close(struct router *router);

/* Adds a table, whose `owner` errors name. `server` is NULL for the server's own tables. */
int router_add(struct router *router, const tpoold_route_t *routes, const char *owner,
               tpoold_server_t *server, struct error *error);

/* Adds a table that no client can reach, but which scripted routes may answer as. */
int router_add_targets(struct router *router, const tpoold_route_t *routes, const char *owner,
                       struct error *error);

/* ---- For the loop's thread ---- */

/* From the next request on, each of `sets` that is not NULL takes the place of the one before,
 * which is freed when its last request has ended. The router holds them, so the caller releases its
 * own. */
void router_use(struct router *router, struct router_sets sets);

/* The same for the stubs, which router_use leaves alone. With NULL there are none. */
void router_use_stubs(struct router *router, struct router_stubs *stubs);

/* The last release frees them. Takes NULL too. */
void router_release_stubs(struct router_stubs *stubs);

/* Never NULL: 404, 405 and the answers to OPTIONS are routes too. It fills `held`, which is zeros,
 * with the sets in use, which keep the route valid until router_release. A route that is made for
 * this one request is put in `room`. So it is when a scripted route may pass: the request has the
 * route behind it, with that one's terms, and the scripted one as its `front`. */
const struct route *router_find(const struct router *router, const struct head *head,
                                struct router_sets *held, struct route *room);

static inline void router_release(struct router_sets *held)
{
    if (held->routes != NULL || held->fallback != NULL || held->stubs != NULL) {
        route_set_release(held->routes);
        route_set_release(held->fallback);
        router_release_stubs(held->stubs);
        *held = (struct router_sets){0};
    }
}

/* ---- For any thread ---- */

/* What router_find would have given if none of the stubs that it held had been there. */
const struct route *router_find_past_stubs(const struct router *router, const struct head *head,
                                           const struct router_sets *held);

/* What takes the request if `front`, and each route that came before it, is not there. */
const struct route *router_find_behind(const struct router *router, const struct head *head,
                                       const struct router_sets *held, const struct route *front);

/* What answers a method that none of a path's routes takes: 204 to OPTIONS, and otherwise 405. */
const struct route *router_method_answer(const struct router *router, struct span method);

/* Adds the lines that every reply has: X-Served-By, and those of CORS, where `lines` has none. */
void router_add_headers(const struct router *router, const struct head *head, struct buffer *lines);

#endif
