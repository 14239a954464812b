/* A route's own bound, in front of the pool's: its `max_running` and `max_waiting`. Running is any
 * crossing, from its submission until it is back. Only the loop's thread uses it. */
#ifndef SERVER_WORK_ROUTE_LIMIT_H
#define SERVER_WORK_ROUTE_LIMIT_H

#include "server/work/item.h"

struct dispatcher;

struct route_limit {
    unsigned max_running;
    unsigned max_waiting;
    unsigned running;
    unsigned waiting;       /* requests among `queue`; steps have been let in, and do not count */
    struct item_list queue; /* oldest first */
};

void route_limit_init(struct route_limit *limit, unsigned max_running, unsigned max_waiting);

/* Whether an item would go to the dispatcher at once. */
static inline bool route_limit_has_place(const struct route_limit *limit)
{
    return limit->running < limit->max_running;
}

/* Whether a new request must be refused. */
static inline bool route_limit_is_full(const struct route_limit *limit)
{
    return !route_limit_has_place(limit) && limit->waiting >= limit->max_waiting;
}

static inline bool route_limit_has(const struct route_limit *limit, const struct item *item)
{
    return item->list == &limit->queue;
}

/* As dispatch_submit, now or when the item's turn comes. */
void route_limit_submit(struct route_limit *limit, struct dispatcher *dispatcher, struct item *item,
                        enum crossing crossing);

/* An item that went to the dispatcher has left it. The next takes its place. */
void route_limit_release(struct route_limit *limit, struct dispatcher *dispatcher);

/* Takes out an item that it has. */
void route_limit_withdraw(struct route_limit *limit, struct item *item);

#endif
