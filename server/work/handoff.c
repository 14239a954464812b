#include "server/work/handoff.h"

#define BATCH_SIZE 256

void handoff_init(struct handoff *handoff, struct threads *threads)
{
    *handoff = (struct handoff){.threads = threads};
    TAILQ_INIT(&handoff->pending);
    TAILQ_INIT(&handoff->accepted);
    TAILQ_INIT(&handoff->leaving);
}

static void count(struct handoff *handoff, const struct item *item, int change)
{
    if (item->list == &handoff->accepted) {
        handoff->accepted_count += (size_t)change;
    } else if (item->list == &handoff->pending) {
        handoff->pending_count += (size_t)change;
        handoff->pending_inputs += item->crossing == CROSSING_STEP ? 0 : (size_t)change;
        handoff->pending_ordinary += item->brief ? 0 : (size_t)change;
    }
}

static void append(struct handoff *handoff, struct item_list *list, struct item *item)
{
    TAILQ_INSERT_TAIL(list, item, link);
    item->list = list;
    count(handoff, item, 1);
}

void handoff_remove(struct handoff *handoff, struct item *item)
{
    count(handoff, item, -1);
    TAILQ_REMOVE(item->list, item, link);
    item->list = NULL;
}

void handoff_add(struct handoff *handoff, struct item *item)
{
    item->threads = handoff->threads;
    atomic_store_explicit(&item->started_ns, 0, memory_order_relaxed);
    atomic_store_explicit(&item->has_returned, false, memory_order_relaxed);
    append(handoff, &handoff->pending, item);
}

/* Offers the pool the oldest pending items. True if it took them all. */
static bool offer_batch(struct handoff *handoff, bool brief)
{
    tpool_t *pool = handoff->threads->pool;
    tpool_task_t tasks[BATCH_SIZE];
    size_t offered = 0;
    struct item *item = NULL;

    TAILQ_FOREACH (item, &handoff->pending, link) {
        tasks[offered++] = (tpool_task_t){threads_run_item, item};
        if (offered == BATCH_SIZE)
            break;
    }

    size_t taken = brief ? tpool_try_add_brief(pool, tasks, offered)
                         : tpool_try_add_batch(pool, tasks, offered);
    for (size_t i = 0; i < taken; i++) {
        handoff_remove(handoff, tasks[i].arg);
        append(handoff, &handoff->accepted, tasks[i].arg);
    }
    stats_add(&handoff->threads->gauges->submitted, taken);
    return taken == offered;
}

bool handoff_offer(struct handoff *handoff, bool brief)
{
    while (handoff->pending_count > 0) {
        if (!offer_batch(handoff, brief))
            return false;
    }
    return true;
}

bool handoff_withdraw(struct handoff *handoff, struct item *item)
{
    if (item->list == &handoff->accepted) {
        if (item_started_ns(item) != 0 || tpool_withdraw(handoff->threads->pool, item) != 0)
            return false;
        stats_add(&handoff->threads->gauges->submitted, (uint64_t)-1);
    }
    handoff_remove(handoff, item);
    return true;
}

void handoff_set_aside(struct handoff *handoff, struct item *item)
{
    if (handoff_withdraw(handoff, item))
        append(handoff, &handoff->leaving, item);
}

bool handoff_refuse(struct handoff *handoff, enum refusal why)
{
    bool any = !TAILQ_EMPTY(&handoff->leaving);
    struct item *item = NULL;

    while ((item = TAILQ_FIRST(&handoff->leaving)) != NULL) {
        handoff_remove(handoff, item);
        item->type->refuse(item, why);
    }
    return any;
}
