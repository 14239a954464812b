/* --queue-target auto: learns how long a wait clients will bear.
 *
 * The only evidence is a wasted run: a request that got a thread so late that its client left
 * before the end, though it would have stayed for the run alone. A client that leaves while it
 * waits costs nothing, and says nothing about the others. When a lasting queue wastes more than a
 * tenth of the runs, the limit becomes two thirds of the wait that those clients would have borne.
 */
#ifndef SERVER_WORK_PATIENCE_H
#define SERVER_WORK_PATIENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Wasted runs in a row that set a limit. */
#define PATIENCE_EVIDENCE 8

/* Served runs that make up for a wasted one. */
#define PATIENCE_WEIGHT 9

/* Clients may have become more patient. So a limit doubles once it has held for this long, and for
 * so many runs a thread that finding it again costs little. */
#define PATIENCE_TRIAL_NS UINT64_C(10000000000)
#define PATIENCE_TRIAL_RUNS 64

/* Starts as zeros. */
struct patience {
    uint64_t limit_ns; /* 0: none */
    uint64_t set_at_ns;
    uint64_t runs; /* since then */

    unsigned score; /* PATIENCE_WEIGHT up for a wasted run, and 1 down for any other */
    unsigned wasted;
    uint64_t waits_ns[PATIENCE_EVIDENCE]; /* that the latest wasted runs could have borne */

    uint64_t calm_ns;       /* a thread that is free for this long ends the overload */
    uint64_t free_since_ns; /* 0 while no thread is */
};

/* A request's first crossing. */
struct patience_run {
    uint64_t queued_ns;
    uint64_t started_ns;
    uint64_t left_ns; /* 0 if its client stayed */
};

/* Whether nothing is learned or suspected, so that only a run whose client left is of interest. */
static inline bool patience_is_blank(const struct patience *patience)
{
    return patience->limit_ns == 0 && patience->score == 0;
}

void patience_note_run(struct patience *patience, struct patience_run run, uint64_t now_ns);

/* Once a pass: how many items there are for how many threads. */
void patience_note_load(struct patience *patience, size_t items, size_t threads, uint64_t now_ns);

#endif
