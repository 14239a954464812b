/* Lets the loop and one pool thread take turns on one CPU, with neither asleep.
 *
 * With a few busy connections each pass has little work, and waking a thread on another CPU, and
 * then the loop, costs more than the requests do. In tandem the loop yields its CPU to the thread,
 * and the thread yields it back, for about a quarter of that.
 *
 * The price is that the loop polls. So a tandem begins only after a run of small, brief batches in
 * quick succession, and ends with the first pause. A yield beside a busy process gives away a whole
 * time slice, so slow ones rule out a tandem for a while. */
#ifndef SERVER_WORK_TANDEM_H
#define SERVER_WORK_TANDEM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "server/base/clock.h"

#define TANDEM_ITEMS 16                  /* in a batch, at most */
#define TANDEM_BATCHES 16                /* in a row, before it begins */
#define TANDEM_PAUSE_NS (60 * NS_PER_US) /* from the end of one batch to the next, at most */
#define TANDEM_SLOW_NS (250 * NS_PER_US) /* a yield that takes longer is slow */
#define TANDEM_REST_FACTOR 64            /* the rest after a slow yield is this much longer */
#define TANDEM_MAX_REST_NS NS_PER_S

/* Starts as zeros. */
struct tandem {
    /* The loop's. */
    unsigned batches; /* in a row */
    uint64_t last_work_ns;
    uint64_t rest_until_ns;
    uint64_t wary_until_ns; /* a slow yield before then is not the first */

    /* Written by the loop. Relaxed: a stale value costs only time. */
    _Atomic uint64_t until_ns; /* 0 while there is no tandem */
    atomic_int cpu;
};

static inline bool tandem_is_on(const struct tandem *tandem)
{
    return atomic_load_explicit(&tandem->until_ns, memory_order_relaxed) != 0;
}

/* For a worker whose CPU quota polling could use up. */
static inline void tandem_rule_out(struct tandem *tandem)
{
    tandem->rest_until_ns = UINT64_MAX;
}

/* The loop is about to give the pool `count` items. If that ends a tandem, its thread has gone to
 * sleep when this returns, so that the system is free to wake it on any CPU. */
void tandem_note_batch(struct tandem *tandem, size_t count, bool is_brief, uint64_t now_ns);

/* In a tandem, the loop lets the thread run. If the tandem then ends, it lets it go to sleep. */
void tandem_yield(struct tandem *tandem);

/* What tandem_yield does with the time that its yield took. */
void tandem_note_yield(struct tandem *tandem, uint64_t began_ns, uint64_t ended_ns);

/* The loop has dealt with items that came back. */
void tandem_note_work(struct tandem *tandem, uint64_t now_ns);

/* For a pool thread with nothing to do. In a tandem, it lets the loop run and returns true. */
bool tandem_follow(struct tandem *tandem);

#endif
