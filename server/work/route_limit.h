/* A route's own bound, in front of the pool's: its `max_running` and `max_waiting`. Running is any
 * crossing, from its submission until it is back. Only the loop's thread uses it. */
#ifndef SERVER_WORK_ROUTE_LIMIT_H
#define SERVER_WORK_ROUTE_LIMIT_H

#include "server/work/bound.h"
#include "server/work/item.h"

struct route_limit {
    struct bound bound; /* whose `threads` is max_running */
    size_t running;
    size_t waiting; /* requests in the line; steps have been let in, and do not count */
    struct item_line line;
};

static inline void route_limit_init(struct route_limit *limit, size_t max_running,
                                    size_t max_waiting)
{
    *limit =
        (struct route_limit){.bound = {.threads = max_running, .most = max_running + max_waiting}};
    item_line_init(&limit->line);
}

static inline size_t route_limit_count(const struct route_limit *limit)
{
    return limit->running + limit->waiting;
}

#endif
