/* How long a request may wait for a thread, at its route or in the pool: --queue-timeout and a
 * fixed --queue-target. And how long a thread may be held, by an item or by the start hook:
 * past --handler-timeout it is overdue, and past twice that it is stuck.
 *
 * Each limit is the same for every item, so one alarm, for the earliest, serves them all. */
#ifndef SERVER_WORK_TIMEOUTS_H
#define SERVER_WORK_TIMEOUTS_H

#include "server/work/alarm.h"
#include "server/work/threads.h"

struct timeouts {
    /* Set by the caller of timeouts_open. */
    const struct config *config;
    struct threads *threads;
    void (*on_stuck)(struct timeouts *timeouts); /* more threads are than before */

    size_t stuck_items; /* the caller takes off those that come back */
    size_t stuck_hooks;
    bool hook_is_overdue;    /* so that --handler-timeout limits the wait too */
    bool has_refused;        /* for --queue-target, since the next */
    uint64_t queue_empty_ns; /* when the queue was last seen empty */
    struct alarm alarm;
    struct report_limit hook_limit;
};

void timeouts_open(struct timeouts *timeouts, struct alarms *alarms);

/* Call it in a pass that has submitted items, before they are accepted. */
void timeouts_watch(struct timeouts *timeouts);

static inline size_t timeouts_stuck(const struct timeouts *timeouts)
{
    return timeouts->stuck_items + timeouts->stuck_hooks;
}

#endif
