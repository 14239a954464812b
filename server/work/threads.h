/* A worker's pool: its threads, their hooks, and the task that runs a work item on one. */
#ifndef SERVER_WORK_THREADS_H
#define SERVER_WORK_THREADS_H

#include <pthread.h>
#include <tpool.h>

#include "server/base/report.h"
#include "server/config/config.h"
#include "server/stats/stats.h"
#include "server/work/mailbox.h"
#include "server/work/queue.h"
#include "server/work/tandem.h"

/* Run on each pool thread, first and last. `start` returns 0, or -1 to refuse the thread. */
struct thread_hooks {
    int (*start)(void *context);
    void (*stop)(void *context);
    void *context;
};

/* Starts as zeros, with the first two set. */
struct threads {
    struct stats_gauges *gauges;
    struct thread_hooks hooks;

    tpool_t *pool;
    struct report_limit failure_limit;
    atomic_bool has_failed; /* to start one, since the loop looked. Relaxed: it is a hint. */
    pthread_mutex_t lock;   /* over the next three */
    TAILQ_HEAD(, hook_call) starting; /* threads inside the start hook, oldest first */
    LIST_HEAD(, thread_clock) clocks; /* of those past it */
    uint64_t retired_cpu_ns;
    struct tandem tandem;
    struct queue queue;
    struct mailbox mailbox;
};

/* Returns once every thread is past its start hook; -1 with errno on failure. Either way,
 * threads_stop undoes it, and joins the threads. The caller then sets the pool's size. */
int threads_start(struct threads *threads, const struct config *config, struct event_base *base);
void threads_stop(struct threads *threads);

/* Gives the pool tasks that each run the queue's next item, and post it. One thread may run them
 * all in turn if they are `brief`. Returns how many did not fit. */
size_t threads_add_tasks(struct threads *threads, size_t count, bool brief);

/* Whether the system has refused a thread since the last call. The pool tries again only when it
 * is used, so the caller should then call threads_retry in a while. */
bool threads_have_failed(struct threads *threads);
void threads_retry(struct threads *threads);

/* Whether every thread is inside a task or its start hook. */
bool threads_are_busy(const struct threads *threads);

/* The CPU time that they have all used. It takes a system call for each. */
uint64_t threads_cpu_ns(struct threads *threads);

/* Counts the threads that entered the start hook at or before `since_ns`, and are still in it.
 * Sets `next_ns` to when the oldest of the others entered it, or to 0. */
size_t threads_count_starting(struct threads *threads, uint64_t since_ns, uint64_t *next_ns);

#endif
