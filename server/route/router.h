/* Which handler answers a request. It asks three sets of routes in turn: the scripted ones of
 * --route, the fixed ones of modules and built-in endpoints, and --fallback. The loop's thread may
 * replace the first and the last. All else is fixed once it is built, so any thread may ask. */
#ifndef SERVER_ROUTE_ROUTER_H
#define SERVER_ROUTE_ROUTER_H

#include "server/base/buffer.h"
#include "server/route/route_set.h"

struct config;
struct router;
struct site;

/* The sets that can be replaced. Either may be NULL. */
struct router_sets {
    struct route_set *routes;
    struct route_set *fallback;
};

/* The admin listener's router has no CORS, and gives its own answers on the loop. NULL if there
 * is no memory. What a router is given must outlive it. */
struct router *router_new(const struct site *site, const struct config *config, bool for_admin);
void router_free(struct router *router);

/* Adds a table, whose `owner` errors name. `server` is NULL for the server's own tables. */
int router_add(struct router *router, const tpoold_route_t *routes, const char *owner,
               tpoold_server_t *server, struct error *error);

/* Adds a table that no client can reach, but which scripted routes may answer as. */
int router_add_targets(struct router *router, const tpoold_route_t *routes, const char *owner,
                       struct error *error);

/* Gives a request that no route takes a last chance before the 404. `find` returns NULL to pass. */
void router_set_last_resort(struct router *router,
                            const struct route *(*find)(const struct head *head));

/* ---- For the loop's thread ---- */

/* Holds each of `sets` that is not NULL, in place of the one before. */
void router_use(struct router *router, struct router_sets sets);

/* Never NULL: 404, 405 and the answers to OPTIONS are routes too. It fills `held` with the sets in
 * use, which keep the route valid until router_release. */
const struct route *router_find(const struct router *router, const struct head *head,
                                struct router_sets *held);
void router_release(struct router_sets *held);

/* ---- For any thread ---- */

const struct route_set *router_fixed_routes(const struct router *router);
const struct route_set *router_targets(const struct router *router);

/* What answers a method that none of a path's routes takes: 204 to OPTIONS, and otherwise 405. */
const struct route *router_method_answer(const struct router *router, struct span method);

const struct site *router_site(const struct router *router);

/* Adds the lines that every reply has: X-Served-By, and those of CORS. */
void router_add_headers(const struct router *router, const struct head *head, struct buffer *lines);

#endif
