#include "server/work/expiry.h"

#include "server/base/clock.h"

/* A queue that has not been empty for this long is standing, and not a burst. */
#define STANDING_NS (100 * NS_PER_MS)

/* In the order in which they are named, if several have passed. */
static const enum refusal reasons[] = {REFUSAL_QUEUE_TIMEOUT, REFUSAL_QUEUE_TARGET,
                                       REFUSAL_HANDLER_TIMEOUT};

static bool has_fixed_target(const struct config *config)
{
    return config->queue_target_ns != 0 && config->queue_target_ns != CONFIG_AUTO_NS;
}

static uint64_t deadline_for(const struct expiry *expiry, const struct item *item, enum refusal why)
{
    const struct config *config = expiry->config;

    if (why == REFUSAL_QUEUE_TIMEOUT)
        return alarm_after(item->queued_ns, config->queue_timeout_ns);
    if (why == REFUSAL_HANDLER_TIMEOUT)
        return alarm_after(item->queued_ns,
                           expiry->hook_is_overdue ? config->handler_timeout_ns : 0);
    if (!has_fixed_target(config))
        return alarm_after(item->queued_ns, expiry->learned_ns);

    uint64_t target_ns = alarm_after(item->queued_ns, config->queue_target_ns);
    return MAX(target_ns, expiry->queue_empty_ns + STANDING_NS);
}

static bool is_waiting_request(const struct item *item)
{
    return item->crossing == CROSSING_REQUEST && item_started_ns(item) == 0;
}

static void watch_first(struct expiry *expiry, const struct item_list *list)
{
    const struct item *item = TAILQ_FIRST(list);

    while (item != NULL && !is_waiting_request(item))
        item = TAILQ_NEXT(item, link);
    for (size_t i = 0; item != NULL && i < ARRAY_SIZE(reasons); i++)
        alarm_set(&expiry->alarm, deadline_for(expiry, item, reasons[i]));
}

/* Withdrawing a request frees its place even if no thread ever will. */
static void set_expired_aside(struct expiry *expiry, struct item_list *list, enum refusal why,
                              uint64_t now_ns)
{
    struct item *next = NULL;

    for (struct item *item = TAILQ_FIRST(list); item != NULL; item = next) {
        next = TAILQ_NEXT(item, link);
        if (!is_waiting_request(item))
            continue;
        if (deadline_for(expiry, item, why) > now_ns)
            break;
        handoff_set_aside(expiry->handoff, item);
    }
}

/* With items pending. If none waits in the pool, the queue began with the oldest of them. But a
 * queue that only refusals have emptied still stands, until a thread runs out of work: clients
 * that retry at once would otherwise come back together, as a new burst, every 100 ms. */
static void note_if_queue_is_empty(struct expiry *expiry)
{
    const struct handoff *handoff = expiry->handoff;
    const struct item *newest = TAILQ_LAST(&handoff->accepted, item_list);

    if ((newest != NULL && item_started_ns(newest) == 0) ||
        (expiry->has_refused && threads_are_busy(handoff->threads)))
        return;
    expiry->queue_empty_ns = TAILQ_FIRST(&handoff->pending)->queued_ns;
    expiry->has_refused = false;
}

void expiry_review(struct expiry *expiry)
{
    watch_first(expiry, &expiry->handoff->accepted);
    watch_first(expiry, &expiry->handoff->pending);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct expiry *expiry = CONTAINER_OF(alarm, struct expiry, alarm);
    struct handoff *handoff = expiry->handoff;

    if (handoff->pending_count > 0)
        note_if_queue_is_empty(expiry);
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
        set_expired_aside(expiry, &handoff->accepted, reasons[i], now_ns);
        set_expired_aside(expiry, &handoff->pending, reasons[i], now_ns);
        if (handoff_refuse(handoff, reasons[i]) && reasons[i] == REFUSAL_QUEUE_TARGET)
            expiry->has_refused = true;
    }
    expiry_review(expiry);
}

void expiry_watch(struct expiry *expiry)
{
    if (has_fixed_target(expiry->config))
        note_if_queue_is_empty(expiry);
    else if (expiry->config->queue_timeout_ns == 0 && expiry->learned_ns == 0 &&
             !expiry->hook_is_overdue)
        return;
    watch_first(expiry, &expiry->handoff->pending);
}

void expiry_open(struct expiry *expiry, const struct config *config, struct handoff *handoff,
                 struct alarms *alarms)
{
    *expiry = (struct expiry){.config = config, .handoff = handoff};
    alarm_open(&expiry->alarm, alarms, on_alarm);
}

void expiry_close(struct expiry *expiry)
{
    alarm_cancel(&expiry->alarm);
}
