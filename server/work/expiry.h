/* How long a request may wait for a thread: --queue-timeout and --queue-target.
 *
 * Each limit is the same for every request, so those that it concerns are at the front of the
 * hand-off's lists, and one timer for the earliest deadline serves them all. */
#ifndef SERVER_WORK_EXPIRY_H
#define SERVER_WORK_EXPIRY_H

#include "server/work/alarm.h"
#include "server/work/handoff.h"

struct expiry {
    const struct config *config;
    struct handoff *handoff;
    struct alarm alarm;

    uint64_t learned_ns;     /* by --queue-target auto; 0: no limit */
    bool hook_is_overdue;    /* so that --handler-timeout limits the wait too */
    uint64_t queue_empty_ns; /* when the queue was last seen empty */
    bool has_refused;        /* for --queue-target, since then */
};

void expiry_open(struct expiry *expiry, const struct config *config, struct handoff *handoff,
                 struct alarms *alarms);
void expiry_close(struct expiry *expiry);

/* Call it before pending items are offered to the pool. */
void expiry_watch(struct expiry *expiry);

/* Call it when a limit has changed. */
void expiry_review(struct expiry *expiry);

#endif
