/* A pool's insides.
 *
 * One lock covers adding, sleeping and the counts of threads; taking and finishing a task need
 * none. No task, hook or callback runs under it.
 *
 * Wake-ups go by a token, `searching`. Its holder is a thread that is sure to look at the queue
 * soon: it was just woken or started, or it is spinning. While it is held nobody wakes anybody.
 * The holder gives it up before it runs a task, and summons the next thread if work remains. So a
 * burst costs its adder one wake-up, and yet no task waits while a thread sleeps. The one
 * exception is that a thread with a brief task summons nobody for the brief ones behind it.
 *
 * Atomics that name no ordering are sequentially consistent, which two handshakes need. In each,
 * both sides write their own variable and then read the other's, so at least one sees both:
 * the queue's tail and `brief_from` against `searching`, and `done` against `notify_at`.
 *
 * tests/model/pool.pml checks this protocol; change the two together. */
#ifndef POOL_POOL_H
#define POOL_POOL_H

#include <tpool.h>

#include "pool/queue.h"
#include "pool/result.h"
#include "pool/system.h"
#include "pool/waiter.h"

#pragma GCC visibility push(hidden)

enum {
    THREAD_NAME_SIZE = 16
};

#define NONE_BRIEF UINT64_MAX
#define NONE_QUEUED UINT64_MAX

enum phase {
    PHASE_OPEN,
    PHASE_SHUT_DOWN,
    PHASE_DESTROYING
};

LIST_HEAD(group_list, tpool_group);

struct tpool {
    struct queue queue;

    /* Any thread, with no lock. */
    alignas(CACHE_LINE) _Atomic uint64_t done; /* tasks that have given up their place */
    alignas(CACHE_LINE) atomic_bool searching;

    /* Written under the lock, and seldom; read around every task. */
    alignas(CACHE_LINE) _Atomic uint64_t notify_at; /* the `done` that somebody waits for */
    _Atomic uint64_t brief_from;                    /* every task from this number on is brief */
    _Atomic uint64_t retry_ns; /* after a refused thread, when to try again; else NO_DEADLINE */
    atomic_bool has_surplus;   /* ready > max_threads */

    /* Fixed at creation. */
    tpool_options_t options;
    void *(*thread_main)(void *pool);
    char name[THREAD_NAME_SIZE];
    bool may_spin;
    unsigned forks; /* of the process that created it */

    /* Under the lock. */
    alignas(CACHE_LINE) pthread_mutex_t lock;
    enum phase phase;
    uint64_t done_seen; /* a recent `done`, which spares adders its cache line */
    size_t max_threads;
    size_t max_waiting;

    size_t starting; /* threads that have not got past the start hook */
    size_t ready;    /* threads that take tasks; at least one until the end */
    size_t alive;    /* both, and those that are leaving */
    int start_error;
    bool has_unjoined;
    pthread_t unjoined; /* the last thread to leave; each joins the one before */

    struct waiter_list sleepers; /* idle threads, the most recent first */
    struct waiter_list adders;   /* callers that wait for room, in order of arrival */
    struct waiter_list watchers; /* callers of tpool_wait() */
    struct waiter_list owner;    /* the caller of tpool_create() or tpool_destroy() */
    size_t adder_count;
    size_t watcher_count;     /* those of groups included */
    size_t reporter_count;    /* callers inside the thread_failed hook */
    struct group_list groups; /* those that have no parent */
    uint64_t cancels;

    struct {
        uint64_t rejected, taken_back, ran_inline, started, retired, start_failures;
        uint64_t renumbered; /* tasks that left the queue only to join it again */
    } totals;
};

/* Adders and finishers count a group's tasks apart, so that they share no cache line. Its tasks
 * number `uncounted` + `balance`, and only somebody who waits for it brings the two together. If
 * the balance is then positive, whoever brings it to zero reports that under the lock. */
struct tpool_group {
    /* Any thread, with no lock. */
    alignas(CACHE_LINE) _Atomic int64_t balance;

    /* Fixed, until the pool's destroy sets it to NULL. */
    alignas(CACHE_LINE) tpool_t *pool;

    /* Under the pool's lock. */
    int64_t uncounted;
    uint64_t search_from;        /* none of its waiting tasks has a lower number */
    uint64_t cancel;             /* the number of the last that reached it; 0 if none has */
    bool awaits_report;          /* and may not be freed until it comes */
    bool is_abandoned;           /* by one of its own tasks: the report frees it */
    struct waiter_list watchers; /* callers that wait for it */
    struct waiter_list helpers;  /* those of them that can run its tasks */
    tpool_group_t *parent; /* the group of the task that made it, or its nearest living ancestor */
    struct group_list children;
    LIST_ENTRY(tpool_group) link; /* among its parent's children, or the pool's groups */
};

/* A task that a thread is running, and the one that it runs inside, if any. */
struct frame {
    tpool_group_t *group;
    const struct frame *outer;
};

/* A pool thread's own state, on its stack. */
struct pool_thread {
    tpool_t *pool;
    struct waiter waiter;
    uint64_t tail_seen;
    uint64_t next_look_ns;
    uint64_t head_seen; /* while it has the token: its task's number is at least this */
    bool has_token;
    bool is_ready; /* past its start hook */
    int inline_depth;
    struct frame frame;
};

/* The calling thread, if it belongs to `pool`; else NULL. */
struct pool_thread *tpool__current_thread(const tpool_t *pool);
void tpool__set_current_thread(struct pool_thread *self);

/* Returns 0, or the error of any call on this pool. */
static inline int pool_check(const tpool_t *pool)
{
    if (pool == NULL)
        return EINVAL;
    return pool->forks == tpool__system_forks ? 0 : ESRCH;
}

/* Likewise; a group that has outlived its pool is ESHUTDOWN. */
static inline int pool_check_group(const tpool_group_t *group)
{
    if (group == NULL)
        return EINVAL;
    return group->pool != NULL ? pool_check(group->pool) : ESHUTDOWN;
}

/* This and the next, with the lock. `parent` may be NULL. */
static inline void group_link(tpool_group_t *group, tpool_group_t *parent)
{
    struct group_list *siblings = parent != NULL ? &parent->children : &group->pool->groups;

    group->parent = parent;
    LIST_INSERT_HEAD(siblings, group, link);
}

/* Its children pass to its parent, so that a cancel from above still reaches them. */
static inline void group_unlink(tpool_group_t *group)
{
    for (tpool_group_t *child; (child = LIST_FIRST(&group->children)) != NULL;) {
        LIST_REMOVE(child, link);
        group_link(child, group->parent);
    }
    LIST_REMOVE(group, link);
}

#pragma GCC visibility pop

#endif
