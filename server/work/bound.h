/* --queue-target auto: learns how many items a queue may hold, running and waiting together, so
 * that their clients still wait when their replies come. It reads no clock and makes no call.
 *
 * The only evidence is a wasted run: a request that had a thread, and whose client left without the
 * reply, though it stayed for longer than the run took. A client that leaves while it waits costs
 * nothing, and says nothing about the others. Once runs waste more than a little of the threads'
 * time, the queue is cut to two thirds of what could have been worked off while those clients
 * stayed. */
#ifndef SERVER_WORK_BOUND_H
#define SERVER_WORK_BOUND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A request whose client left after a thread had taken it. */
struct departure {
    uint64_t arrived_ns;
    uint64_t left_ns;
    uint64_t waited_ns;       /* for threads */
    uint64_t thread_ns;       /* on them */
    uint64_t finished_before; /* the bound's `finished` when it arrived */

    /* If the threads mostly compute, the CPUs that they have; else 0. Their runs then stretch each
     * other, so each whose client left is wasted, however long it takes. */
    size_t busy_cpus;
};

/* Sums over the latest wasted runs. */
struct waste {
    unsigned runs;
    bool needs_queue; /* they were wasted by their wait for a thread */
    double thread_ns;
    double excess_ns; /* the part of that which is more than is tolerated */
    double stay_ns;
    double bearable_ns; /* the waits after which they would have been served */
    double life_ns;     /* from arrival until each was noted */
    double finished;    /* other items, meanwhile */
    uint64_t busy_ns;   /* the bound's, at the latest */
    uint64_t first_left_ns;
    uint64_t last_left_ns;
};

/* Starts as zeros. */
struct bound {
    /* The owner keeps these. */
    size_t threads;
    size_t most;       /* the bound that was set */
    uint64_t finished; /* items, without steps */
    uint64_t busy_ns;  /* of the threads */

    size_t learned;   /* 0: none */
    uint64_t wait_ns; /* that it stands for */

    uint64_t changed_ns;
    uint64_t stay_ns;
    uint64_t needed_ns; /* when its queue was last over a quarter full */
    uint64_t trial_ns;  /* when a larger one is tried */
    size_t floor;
    struct waste waste;
};

static inline size_t bound_limit(const struct bound *bound)
{
    return bound->learned != 0 ? bound->learned : bound->most;
}

/* Call it often. A queue that empties by itself is no overload, whatever it has wasted. */
static inline void bound_note_items(struct bound *bound, size_t items)
{
    if (items <= bound->threads && bound->waste.needs_queue && bound->learned == 0)
        bound->waste.runs = 0;
}

/* Computing runs may all outlast their clients by far, so such a one is noted while it runs; but
 * not if it has hardly begun, as most of its waste is then still to come. */
static inline bool bound_can_note_early(struct departure run)
{
    return run.busy_cpus != 0 && 2 * run.thread_ns >= run.left_ns - run.arrived_ns;
}

/* At the end of its run or, if it can be noted early, as its client leaves; with `items` left. True
 * if the bound has been lowered: the owner then refuses the oldest requests that wait, until the
 * rest fit. */
bool bound_note_departure(struct bound *bound, struct departure run, size_t items, uint64_t now_ns);

/* While a bound is learned, call it before each refusal at least. It tries a larger bound now and
 * then, as clients may have become more patient. It forgets the bound once that has not been needed
 * for as long as those clients stayed. */
void bound_review(struct bound *bound, size_t items, uint64_t now_ns);

void bound_forget(struct bound *bound);

#endif
