/* Which handler answers a request. A router is fixed once it is built, so any thread may ask. */
#ifndef SERVER_EXCHANGE_ROUTER_H
#define SERVER_EXCHANGE_ROUTER_H

#include "server/base/buffer.h"
#include "server/exchange/route.h"

struct config;
struct router;
struct site;

/* The admin listener's router has no CORS, and gives its own answers on the loop. NULL if there
 * is no memory. What a router is given must outlive it. */
struct router *router_new(const struct site *site, const struct config *config, bool for_admin);
void router_free(struct router *router);

/* Adds a table, whose `owner` errors name. `server` is NULL for the server's own tables. */
int router_add(struct router *router, const tpoold_route_t *routes, const char *owner,
               tpoold_server_t *server, struct error *error);

/* After the last add. `target` is a path with an optional query, and some route must take it. */
int router_set_fallback(struct router *router, const char *target, struct error *error);

/* Never NULL: 404, 405 and the answers to OPTIONS are routes too. */
const struct route *router_find(const struct router *router, const struct head *head);

/* The routes in the order they were added, and then NULL. */
const struct route *router_route_at(const struct router *router, size_t index);

/* The route that answers `method` on an unknown path; NULL without --fallback. */
const struct route *router_fallback(const struct router *router, struct span method);

/* The path and query of the --fallback target. */
struct span router_fallback_path(const struct router *router);
struct span router_fallback_query(const struct router *router);

const struct site *router_site(const struct router *router);

/* Adds the lines that every reply has: X-Served-By, and those of CORS. */
void router_add_headers(const struct router *router, const struct head *head, struct buffer *lines);

#endif
