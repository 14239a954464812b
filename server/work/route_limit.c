#include "server/work/route_limit.h"

#include "server/base/clock.h"
#include "server/work/dispatch.h"

void route_limit_init(struct route_limit *limit, unsigned max_running, unsigned max_waiting)
{
    *limit = (struct route_limit){.max_running = max_running, .max_waiting = max_waiting};
    TAILQ_INIT(&limit->queue);
}

void route_limit_submit(struct route_limit *limit, struct dispatcher *dispatcher, struct item *item,
                        enum crossing crossing)
{
    if (route_limit_has_place(limit)) {
        limit->running++;
        dispatch_submit(dispatcher, item, crossing);
        return;
    }

    item->crossing = crossing;
    item->has_thread = false;
    item->queued_ns = clock_now_ns();
    item_restart(item, 0);
    item->list = &limit->queue;
    TAILQ_INSERT_TAIL(&limit->queue, item, link);
    limit->waiting += crossing == CROSSING_REQUEST;
}

void route_limit_withdraw(struct route_limit *limit, struct item *item)
{
    TAILQ_REMOVE(&limit->queue, item, link);
    item->list = NULL;
    limit->waiting -= item->crossing == CROSSING_REQUEST;
}

/* Its wait here is part of its wait for a thread. */
void route_limit_release(struct route_limit *limit, struct dispatcher *dispatcher)
{
    struct item *next = TAILQ_FIRST(&limit->queue);

    if (next == NULL) {
        limit->running--;
        return;
    }

    uint64_t queued_ns = next->queued_ns;
    route_limit_withdraw(limit, next);
    dispatch_submit(dispatcher, next, next->crossing);
    next->queued_ns = queued_ns;
}
