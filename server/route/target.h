/* The target of a scripted route: a path and a query that some other route answers. */
#ifndef SERVER_ROUTE_TARGET_H
#define SERVER_ROUTE_TARGET_H

#include "server/handler/dry_run.h"
#include "server/route/router.h"

/* Finds the routes that answer `text` for the methods of `scripted`, and fails if they would refuse
 * every request, as for /sleep/abc. Each built-in one gets a dry run on the given terms; a module's
 * handler may do anything, and is never run. The result is in the terms' arena, and points into
 * `text`. An error gives the cause alone. */
const struct route_target *target_new(const struct router *router, const struct route *scripted,
                                      struct span text, const struct dry_run *terms,
                                      struct error *error);

#endif
