#include "pool/waiter.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

uint64_t tpool__now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t tpool__deadline_ns(int64_t timeout_ms)
{
    /* Beyond this, nearly three centuries, the sum could overflow. */
    if (timeout_ms < 0 || (uint64_t)timeout_ms > INT64_MAX / NS_PER_MS)
        return NO_DEADLINE;
    return tpool__now_ns() + (uint64_t)timeout_ms * NS_PER_MS;
}

/* FUTEX_WAIT_BITSET takes an absolute, monotonic time, so a signal costs only another call. */
static bool wait_for_change(struct waiter *waiter, uint64_t deadline_ns)
{
    struct timespec at = {(time_t)(deadline_ns / NS_PER_S), (long)(deadline_ns % NS_PER_S)};
    long result = syscall(SYS_futex, &waiter->state, FUTEX_WAIT_BITSET_PRIVATE, WAITER_ASLEEP,
                          deadline_ns == NO_DEADLINE ? NULL : &at, NULL, FUTEX_BITSET_MATCH_ANY);
    return result == 0 || errno != ETIMEDOUT;
}

bool tpool__waiter_sleep(struct waiter *waiter, pthread_mutex_t *lock, uint64_t deadline_ns)
{
    waiter_set_state(waiter, WAITER_ASLEEP);
    pthread_mutex_unlock(lock);
    while (waiter_state(waiter) == WAITER_ASLEEP) {
        if (!wait_for_change(waiter, deadline_ns))
            return false;
    }
    return true;
}

void tpool__waiter_nudge(struct waiter *waiter)
{
    (void)syscall(SYS_futex, &waiter->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void tpool__waiter_wake(struct waiter *waiter)
{
    waiter_set_state(waiter, WAITER_WOKEN);
    tpool__waiter_nudge(waiter);
}

void tpool__waiter_wake_all(struct waiter_list *list)
{
    while (!TAILQ_EMPTY(list)) {
        struct waiter *waiter = TAILQ_FIRST(list);
        TAILQ_REMOVE(list, waiter, link);
        tpool__waiter_wake(waiter);
    }
}

void tpool__waiter_rouse(struct waiter *waiter)
{
    if (waiter_state(waiter) == WAITER_ASLEEP) {
        waiter_set_state(waiter, WAITER_ROUSED);
        tpool__waiter_nudge(waiter);
    }
}

void tpool__waiter_rouse_all(struct waiter_list *list)
{
    for (struct waiter *waiter = TAILQ_FIRST(list); waiter; waiter = TAILQ_NEXT(waiter, link))
        tpool__waiter_rouse(waiter);
}
