/* How long a thread may be held: --handler-timeout, for work items and for the start hook.
 * Past the limit a thread is overdue, and past twice the limit it is stuck. */
#ifndef SERVER_WORK_WATCHDOG_H
#define SERVER_WORK_WATCHDOG_H

#include "server/work/expiry.h"

struct watchdog {
    /* Set by the caller of watchdog_open. */
    const struct config *config;
    struct handoff *handoff;
    struct expiry *expiry;
    void (*on_stuck)(void *context); /* called when more threads are stuck than before */
    void *context;

    size_t stuck_items; /* the caller takes off those that come back */
    size_t stuck_hooks;
    struct alarm alarm;
};

void watchdog_open(struct watchdog *watchdog, struct alarms *alarms);
void watchdog_close(struct watchdog *watchdog);

/* Call it before pending items are offered to the pool. */
void watchdog_watch(struct watchdog *watchdog);

/* Call it when the limit has changed. */
void watchdog_review(struct watchdog *watchdog);

static inline size_t watchdog_stuck(const struct watchdog *watchdog)
{
    return watchdog->stuck_items + watchdog->stuck_hooks;
}

#endif
