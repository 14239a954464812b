/* A thread asleep on a word of its own, so that its waker decides exactly who runs next. */
#ifndef POOL_WAITER_H
#define POOL_WAITER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#pragma GCC visibility push(hidden)

#define NO_DEADLINE UINT64_MAX

enum waiter_state {
    WAITER_ASLEEP,
    WAITER_WOKEN,
    WAITER_SUMMONED, /* woken, and handed the token */
    WAITER_ROUSED    /* still in its list, and only asked to look again */
};

/* Lives on the sleeper's stack. Its lock guards the link, and every change of state. */
struct waiter {
    TAILQ_ENTRY(waiter) link;
    _Atomic uint32_t state;
};

TAILQ_HEAD(waiter_list, waiter);

/* Instants are nanoseconds on the monotonic clock. A negative timeout gives NO_DEADLINE. */
uint64_t tpool__now_ns(void);
uint64_t tpool__deadline_ns(int64_t timeout_ms);

static inline bool deadline_has_passed(uint64_t deadline_ns)
{
    return deadline_ns != NO_DEADLINE && tpool__now_ns() >= deadline_ns;
}

/* Releases `lock`, which the caller holds, and sleeps until woken or until the deadline.
 * Returns false for the deadline; a wake-up can still come before the lock is taken again. */
bool tpool__waiter_sleep(struct waiter *waiter, pthread_mutex_t *lock, uint64_t deadline_ns);

/* Makes a waiter look at its state. This reads no memory, so it may follow the unlock, even
 * though the waiter may have left by then. */
void tpool__waiter_nudge(struct waiter *waiter);

/* These need the lock. Only the second empties the list. */
void tpool__waiter_wake(struct waiter *waiter);
void tpool__waiter_wake_all(struct waiter_list *list);
void tpool__waiter_rouse(struct waiter *waiter);
void tpool__waiter_rouse_all(struct waiter_list *list);

/* Acquire and release: a woken waiter may reuse its memory without taking the lock. */
static inline enum waiter_state waiter_state(struct waiter *waiter)
{
    return (enum waiter_state)atomic_load_explicit(&waiter->state, memory_order_acquire);
}

static inline void waiter_set_state(struct waiter *waiter, enum waiter_state state)
{
    atomic_store_explicit(&waiter->state, state, memory_order_release);
}

#pragma GCC visibility pop

#endif
