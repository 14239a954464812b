#include "server/work/timeouts.h"

#include "server/base/clock.h"

/* A queue that has not been empty for this long is standing, and not a burst. */
#define STANDING_NS (100 * NS_PER_MS)

/* ---- Waiting for a thread ---- */

/* In the order in which they are named, if several have passed. */
static const enum refusal reasons[] = {REFUSAL_QUEUE_TIMEOUT, REFUSAL_QUEUE_TARGET,
                                       REFUSAL_HANDLER_TIMEOUT};

static uint64_t fixed_target_ns(const struct config *config)
{
    return config->queue_target_ns == CONFIG_AUTO_NS ? 0 : config->queue_target_ns;
}

static uint64_t deadline_for(const struct timeouts *timeouts, const struct item *item,
                             enum refusal why)
{
    const struct config *config = timeouts->config;

    if (why == REFUSAL_QUEUE_TIMEOUT)
        return alarm_after(item->queued_ns, config->queue_timeout_ns);
    if (why == REFUSAL_HANDLER_TIMEOUT)
        return alarm_after(item->queued_ns,
                           timeouts->hook_is_overdue ? config->handler_timeout_ns : 0);

    uint64_t target_ns = alarm_after(item->queued_ns, fixed_target_ns(config));
    return MAX(target_ns, timeouts->queue_empty_ns + STANDING_NS);
}

/* Withdrawing a request frees its place even if no thread ever will. */
static void refuse_expired(struct timeouts *timeouts, enum refusal why, uint64_t now_ns)
{
    struct queue *queue = &timeouts->threads->queue;
    struct item *item = queue_next_request(TAILQ_FIRST(&queue->all));

    while (item != NULL && deadline_for(timeouts, item, why) <= now_ns) {
        struct item *next = TAILQ_NEXT(item, by_age);

        queue_set_aside(queue, item);
        item = queue_next_request(next);
    }
    if (queue_refuse(queue, why) && why == REFUSAL_QUEUE_TARGET)
        timeouts->has_refused = true;
}

/* The queue is no older than its oldest request, unless others have waited before that without a
 * break. One that only refusals have emptied still stands, until a thread runs out of work: clients
 * that retry at once would otherwise come back together, as a new burst, every 100 ms. */
static void note_if_queue_is_new(struct timeouts *timeouts, const struct item *oldest)
{
    const struct stats_gauges *gauges = timeouts->threads->gauges;

    if (stats_get(&gauges->submitted) != stats_get(&gauges->started) ||
        (timeouts->has_refused && threads_are_busy(timeouts->threads)))
        return;
    timeouts->queue_empty_ns = oldest->queued_ns;
    timeouts->has_refused = false;
}

static void watch_oldest_request(struct timeouts *timeouts)
{
    const struct item *oldest = queue_next_request(TAILQ_FIRST(&timeouts->threads->queue.all));
    if (oldest == NULL)
        return;

    if (fixed_target_ns(timeouts->config) != 0)
        note_if_queue_is_new(timeouts, oldest);
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        alarm_set(&timeouts->alarm, deadline_for(timeouts, oldest, reasons[i]));
}

/* ---- Holding one ---- */

static void check_item(struct timeouts *timeouts, struct item *item, uint64_t now_ns)
{
    uint64_t limit_ns = timeouts->config->handler_timeout_ns;
    uint64_t started_ns = item_started_ns(item);
    uint64_t overdue_ns = alarm_after(started_ns, limit_ns);
    uint64_t stuck_ns = alarm_after(overdue_ns, limit_ns);

    if (overdue_ns <= now_ns && item->overdue_ns != started_ns) {
        item->overdue_ns = started_ns;
        item->type->overdue(item);
    }
    if (stuck_ns > now_ns) {
        alarm_set(&timeouts->alarm, overdue_ns > now_ns ? overdue_ns : stuck_ns);
    } else if (!item->stuck) {
        item->stuck = true;
        timeouts->stuck_items++;
    }
}

/* Counts the threads that have been in the start hook for `limit_ns`. */
static size_t count_hooks(struct timeouts *timeouts, uint64_t limit_ns, uint64_t now_ns)
{
    if (limit_ns == 0)
        return 0;

    uint64_t next_ns = 0;
    size_t count =
        threads_count_starting(timeouts->threads, now_ns - MIN(limit_ns, now_ns), &next_ns);

    if (next_ns != 0)
        alarm_set(&timeouts->alarm, alarm_after(next_ns, limit_ns));
    return count;
}

/* An item that a thread has stays in the list, whatever `overdue` does to the others. */
static void check_threads(struct timeouts *timeouts, uint64_t now_ns)
{
    uint64_t limit_ns = timeouts->config->handler_timeout_ns;
    size_t stuck = timeouts_stuck(timeouts);
    bool is_overdue = count_hooks(timeouts, limit_ns, now_ns) > 0;

    for (struct item *item = TAILQ_FIRST(&timeouts->threads->queue.all);
         item != NULL && limit_ns != 0; item = TAILQ_NEXT(item, by_age)) {
        if (item->type->overdue != NULL && item_started_ns(item) != 0 && !item_has_returned(item))
            check_item(timeouts, item, now_ns);
    }

    if (is_overdue && !timeouts->hook_is_overdue)
        report_limited(&timeouts->hook_limit, TPOOL_LOG_ERROR,
                       "a thread_start hook has not returned within --handler-timeout");
    timeouts->hook_is_overdue = is_overdue;
    timeouts->stuck_hooks = count_hooks(timeouts, 2 * limit_ns, now_ns);
    if (timeouts_stuck(timeouts) > stuck)
        timeouts->on_stuck(timeouts);
}

/* ---- Both ---- */

/* An item that has yet to start has the whole of --handler-timeout before it. */
void timeouts_watch(struct timeouts *timeouts)
{
    const struct config *config = timeouts->config;

    if (config->handler_timeout_ns != 0)
        alarm_set(&timeouts->alarm, alarm_after(clock_now_ns(), config->handler_timeout_ns));
    if (config->queue_timeout_ns != 0 || fixed_target_ns(config) != 0 || timeouts->hook_is_overdue)
        watch_oldest_request(timeouts);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct timeouts *timeouts = CONTAINER_OF(alarm, struct timeouts, alarm);

    check_threads(timeouts, now_ns);
    watch_oldest_request(timeouts);
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        refuse_expired(timeouts, reasons[i], now_ns);
    if (timeouts->threads->queue.count > 0 || timeouts->hook_is_overdue)
        timeouts_watch(timeouts);
}

void timeouts_open(struct timeouts *timeouts, struct alarms *alarms)
{
    alarm_open(&timeouts->alarm, alarms, on_alarm);
}
