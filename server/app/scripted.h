/* Builds scripted routes from their text. The loop's thread may call these while it serves:
 *
 *     struct router_sets sets = {0};
 *
 *     sets.routes = scripted_routes_new(router, lines, count, terms, &error);
 *     if (sets.routes != NULL)
 *         router_use(router, sets);
 *     router_release(&sets);
 *
 * Each returns a set that the caller holds, and that copies the text. On failure (NULL) nothing has
 * changed, and the error names the route and the cause. They wait for the disk only for a file=. */
#ifndef SERVER_APP_SCRIPTED_H
#define SERVER_APP_SCRIPTED_H

#include "server/route/router.h"

struct scripted_terms {
    /* Configured text adds the files that it names to `files`. Text that came over the network may
     * name only those. */
    bool is_configured;
    struct buffer *files;

    /* Workers that build a route with the same epoch share its sequences, and a new epoch starts
     * them afresh. The configured routes have 0. */
    uint64_t epoch;
};

/* Each line is a value of --route. */
struct route_set *scripted_routes_new(const struct router *router, char *const *lines, size_t count,
                                      struct scripted_terms terms, struct error *error);

/* `target` is a value of --fallback; NULL gives an empty set. */
struct route_set *scripted_fallback_new(const struct router *router, const char *target,
                                        struct scripted_terms terms, struct error *error);

#endif
