/* Learns whether the items that are not marked brief are brief all the same, as when a handler
 * that may block never does. Those are then handed over as if they were marked.
 *
 * Each run earns the time by which it was under BREVITY_RUN_NS, or loses what it was over. So the
 * guess needs dozens of brief runs, and one that blocks or computes ends it. */
#ifndef SERVER_WORK_BREVITY_H
#define SERVER_WORK_BREVITY_H

#include <stdbool.h>
#include <stdint.h>

#include "server/base/macros.h"

/* Less than the loop spends on an item, so that one thread keeps up with it. */
#define BREVITY_RUN_NS INT64_C(5000)
#define BREVITY_MAX_CREDIT_NS INT64_C(400000)

/* Starts as zeros. */
struct brevity {
    int64_t credit_ns;
};

static inline void brevity_note_run(struct brevity *brevity, uint64_t run_ns)
{
    int64_t credit_ns = brevity->credit_ns + BREVITY_RUN_NS - (int64_t)run_ns;

    brevity->credit_ns = MAX(MIN(credit_ns, BREVITY_MAX_CREDIT_NS), 0);
}

static inline bool brevity_is_likely(const struct brevity *brevity)
{
    return brevity->credit_ns >= BREVITY_MAX_CREDIT_NS / 2;
}

#endif
