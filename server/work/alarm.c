#include "server/work/alarm.h"

#include <sys/timerfd.h>

#include "server/base/clock.h"
#include "server/base/macros.h"

/* ---- The heap ---- */

static void place(struct alarm **link, struct alarm *alarm)
{
    *link = alarm;
    if (alarm != NULL)
        alarm->link = link;
}

/* Joins two heaps, either of which may be empty. The caller places the result. */
static struct alarm *meld(struct alarm *a, struct alarm *b)
{
    if (a == NULL || b == NULL)
        return a != NULL ? a : b;

    struct alarm *parent = b->due_ns < a->due_ns ? b : a;
    struct alarm *child = parent == a ? b : a;
    place(&child->sibling, parent->child);
    place(&parent->child, child);
    return parent;
}

/* In pairs, and then the pairs from last to first, which keeps a removal logarithmic. */
static struct alarm *meld_siblings(struct alarm *next)
{
    struct alarm *pairs = NULL;
    struct alarm *heap = NULL;

    while (next != NULL) {
        struct alarm *left = next;
        struct alarm *right = left->sibling;

        next = right != NULL ? right->sibling : NULL;
        struct alarm *pair = meld(left, right);
        pair->sibling = pairs;
        pairs = pair;
    }
    for (struct alarm *pair = pairs; pair != NULL; pair = pairs) {
        pairs = pair->sibling;
        pair->sibling = NULL;
        heap = meld(heap, pair);
    }
    return heap;
}

/* ---- One alarm ---- */

void alarm_open(struct alarm *alarm, struct alarms *all, alarm_ring_t *ring)
{
    *alarm = (struct alarm){.all = all, .ring = ring, .due_ns = ALARM_NEVER};
}

void alarm_cancel(struct alarm *alarm)
{
    if (!alarm_is_set(alarm))
        return;

    struct alarms *all = alarm->all;
    place(alarm->link, alarm->sibling);
    place(&all->first, meld(all->first, meld_siblings(alarm->child)));
    alarm_open(alarm, all, alarm->ring);
}

void alarm_bring_forward(struct alarm *alarm, uint64_t due_ns)
{
    struct alarms *all = alarm->all;

    due_ns = MIN(MAX(due_ns, all->rung_ns + 1), alarm->due_ns);
    alarm_cancel(alarm);
    alarm->due_ns = due_ns;
    place(&all->first, meld(all->first, alarm));
}

/* ---- All of them ---- */

int alarms_open(struct alarms *all, struct event_base *base)
{
    *all = (struct alarms){0};
    return waker_open(&all->waker, base,
                      timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
}

void alarms_close(struct alarms *all)
{
    waker_close(&all->waker);
}

void alarms_ring(struct alarms *all, uint64_t now_ns)
{
    all->rung_ns = now_ns;
    while (all->first != NULL && all->first->due_ns <= now_ns) {
        struct alarm *alarm = all->first;

        alarm_cancel(alarm);
        alarm->ring(alarm, now_ns);
    }
}

/* A wake-up that comes too early is cheaper than moving it each time. */
void alarms_prepare_sleep(struct alarms *all)
{
    if (all->first == NULL || (all->wake_ns > all->rung_ns && all->wake_ns <= all->first->due_ns))
        return;

    all->wake_ns = all->first->due_ns;
    struct itimerspec wake = {
        .it_value = {(time_t)(all->wake_ns / NS_PER_S), (long)(all->wake_ns % NS_PER_S)}};
    (void)timerfd_settime(all->waker.fd, TFD_TIMER_ABSTIME, &wake, NULL);
}
