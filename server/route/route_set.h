/* Routes, found by their path in a time that does not grow with their number. Once a set is built,
 * any thread may ask it.
 *
 * Of the routes that take a path, the best is found from the left: at the first segment where they
 * differ, a literal beats {name}, which beats the rest. On one path, an exact route beats a prefix,
 * and a named method beats any. */
#ifndef SERVER_ROUTE_ROUTE_SET_H
#define SERVER_ROUTE_ROUTE_SET_H

#include "server/handler/arena.h"
#include "server/route/route.h"

struct route_set;

/* The caller is its first holder. NULL if there is no memory. */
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

/* The best route that takes the request, or NULL. An empty `method` finds one that takes any. */
const struct route *route_set_find(const struct route_set *set, struct span method,
                                   struct span path);

/* Returns true to stop there. */
typedef bool route_visitor(const struct route *route, void *context);

/* Shows `visit` the routes that take `path`, whatever their method: best first, and perhaps some
 * twice. Returns the one that it stopped at, or NULL. With a NULL `visit` that is the first. */
const struct route *route_set_visit(const struct route_set *set, struct span path,
                                    route_visitor *visit, void *context);

#endif
