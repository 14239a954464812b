#include "server/work/watchdog.h"

#include "server/base/clock.h"

static void check_item(struct watchdog *watchdog, struct item *item, uint64_t now_ns)
{
    uint64_t limit_ns = watchdog->config->handler_timeout_ns;
    uint64_t started_ns = item_started_ns(item);
    uint64_t overdue_ns = alarm_after(started_ns, limit_ns);
    uint64_t stuck_ns = alarm_after(overdue_ns, limit_ns);

    if (overdue_ns <= now_ns && item->overdue_ns != started_ns) {
        item->overdue_ns = started_ns;
        item->type->overdue(item);
    }
    if (stuck_ns > now_ns) {
        alarm_set(&watchdog->alarm, overdue_ns > now_ns ? overdue_ns : stuck_ns);
    } else if (!item->stuck) {
        item->stuck = true;
        watchdog->stuck_items++;
    }
}

/* Counts the threads that have been in the start hook for `limit_ns`. */
static size_t count_hooks(struct watchdog *watchdog, uint64_t limit_ns, uint64_t now_ns)
{
    if (limit_ns == 0)
        return 0;

    uint64_t next_ns = 0;
    size_t count = threads_count_starting(watchdog->handoff->threads,
                                          now_ns - MIN(limit_ns, now_ns), &next_ns);

    if (next_ns != 0)
        alarm_set(&watchdog->alarm, alarm_after(next_ns, limit_ns));
    return count;
}

static void check_hooks(struct watchdog *watchdog, uint64_t now_ns)
{
    static struct report_limit limit;
    uint64_t limit_ns = watchdog->config->handler_timeout_ns;
    bool is_overdue = count_hooks(watchdog, limit_ns, now_ns) > 0;

    watchdog->stuck_hooks = count_hooks(watchdog, 2 * limit_ns, now_ns);
    if (is_overdue && !watchdog->expiry->hook_is_overdue)
        report_limited(&limit, TPOOL_LOG_ERROR,
                       "a thread_start hook has not returned within --handler-timeout");
    watchdog->expiry->hook_is_overdue = is_overdue;
    expiry_review(watchdog->expiry);
}

/* An item that a thread has stays in its list, whatever `overdue` does to the others. */
static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct watchdog *watchdog = CONTAINER_OF(alarm, struct watchdog, alarm);
    size_t stuck = watchdog_stuck(watchdog);
    struct item *item = NULL;

    TAILQ_FOREACH (item, &watchdog->handoff->accepted, link) {
        if (item->type->overdue != NULL && item_started_ns(item) != 0 && !item_has_returned(item))
            check_item(watchdog, item, now_ns);
    }
    check_hooks(watchdog, now_ns);
    if (handoff_count(watchdog->handoff) > 0 || watchdog->expiry->hook_is_overdue)
        watchdog_watch(watchdog);
    if (watchdog_stuck(watchdog) > stuck)
        watchdog->on_stuck(watchdog->context);
}

/* An item that has yet to start has its whole limit before it. */
void watchdog_watch(struct watchdog *watchdog)
{
    uint64_t limit_ns = watchdog->config->handler_timeout_ns;

    if (limit_ns != 0)
        alarm_set(&watchdog->alarm, alarm_after(clock_now_ns(), limit_ns));
}

void watchdog_review(struct watchdog *watchdog)
{
    alarm_set(&watchdog->alarm, clock_now_ns());
}

void watchdog_open(struct watchdog *watchdog, struct alarms *alarms)
{
    alarm_open(&watchdog->alarm, alarms, on_alarm);
}

void watchdog_close(struct watchdog *watchdog)
{
    alarm_cancel(&watchdog->alarm);
}
