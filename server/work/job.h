/* A work item: the part of it that the dispatcher knows. A protocol embeds it in its own.
 *
 * From dispatch_submit until one of `done` and `refuse` is called, the item belongs to the pool,
 * and the loop may only cancel it and read what its `run` leaves unchanged. */
#ifndef SERVER_WORK_JOB_H
#define SERVER_WORK_JOB_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "server/base/clock.h"
#include "server/base/refusal.h"

struct job;

struct job_type {
    /* On a pool thread. Skipped if the item was cancelled while waiting, unless it is a step. */
    void (*run)(struct job *job);

    /* The rest are called on the loop. `refuse` means that the item never ran. */
    void (*done)(struct job *job);
    void (*refuse)(struct job *job, enum refusal why);

    /* `run` has passed --handler-timeout; `done` follows if it ever returns. May be NULL. */
    void (*overdue)(struct job *job);
};

/* Why an item crosses the pool, which decides what may befall it on the way. */
enum crossing {
    CROSSING_REQUEST,  /* can be refused, and has a deadline */
    CROSSING_GREETING, /* a new echo connection: can be refused */
    CROSSING_BLOCK,    /* bytes of an open echo stream: waits for room */
    CROSSING_STEP,     /* the next step of a reply: waits for room, and runs even if cancelled */
};

enum job_state {
    JOB_WAITING,
    JOB_RUNNING,
    JOB_CANCELLED,
    JOB_DONE,
};

struct job {
    /* Set by the loop before each crossing. */
    const struct job_type *type;
    struct dispatcher *dispatcher;
    enum crossing crossing;
    bool brief; /* `run` never waits, and takes microseconds */
    uint64_t queued_ns;

    /* The loop's. */
    TAILQ_ENTRY(job) link;
    bool overdue; /* has run for --handler-timeout */
    bool stuck;   /* and for as long again */

    /* The pool thread's. */
    struct job *next_done;

    /* Both. Relaxed, as the pool's queue and the list of finished items order all other memory. */
    _Atomic enum job_state state;
    _Atomic uint64_t started_ns; /* 0 until a thread has it */
};

TAILQ_HEAD(job_list, job);

static inline enum job_state job_state(const struct job *job)
{
    return atomic_load_explicit(&job->state, memory_order_relaxed);
}

static inline uint64_t job_started_ns(const struct job *job)
{
    return atomic_load_explicit(&job->started_ns, memory_order_relaxed);
}

/* Readies an item whose `run` the loop calls itself. */
static inline void job_begin_on_loop(struct job *job)
{
    job->queued_ns = clock_now_ns();
    atomic_store_explicit(&job->started_ns, job->queued_ns, memory_order_relaxed);
    atomic_store_explicit(&job->state, JOB_RUNNING, memory_order_relaxed);
}

/* Says that nobody wants the result. The item still comes back through `done` or `refuse`. */
static inline void job_cancel(struct job *job)
{
    enum job_state state = job_state(job);
    while (state != JOB_DONE &&
           !atomic_compare_exchange_weak_explicit(&job->state, &state, JOB_CANCELLED,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
}

#endif
