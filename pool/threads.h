/* The pool's threads together: starting them, and waking them. */
#ifndef POOL_THREADS_H
#define POOL_THREADS_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)

/* All but the last need the lock. */

/* Starts one thread, or records in start_error why it could not. */
bool tpool__threads_start_one(tpool_t *pool);

/* Holds off the next start for a while, and has the callers that wait try again then. */
void tpool__threads_note_start_failure(tpool_t *pool, int error);

/* If tasks wait and nobody holds the token, hands it to a sleeper or else to a new thread. Then
 * releases the lock, so that the sleeper does not wake only to wait for it. */
void tpool__threads_summon_and_unlock(tpool_t *pool);

/* To be called after a change of `ready` or `max_threads`. */
void tpool__threads_note_surplus(tpool_t *pool);

/* How a blocked caller sleeps, in its list: until it is woken or roused, or until the deadline.
 * It gets up early to try again for a thread that was refused. Returns with the lock. */
void tpool__threads_sleep_and_retry(tpool_t *pool, struct waiter *caller, uint64_t deadline_ns);

/* The same, for a caller that need not keep its place in the list. */
void tpool__threads_sleep_in(tpool_t *pool, struct waiter_list *list, uint64_t deadline_ns);

static inline bool threads_retry_is_due(tpool_t *pool)
{
    /* Relaxed: it is read again under the lock. */
    return deadline_has_passed(atomic_load_explicit(&pool->retry_ns, memory_order_relaxed));
}

#pragma GCC visibility pop

#endif
