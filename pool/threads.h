/* The pool's threads as a group: starting them, waking them, and seeing them out. */
#ifndef POOL_THREADS_H
#define POOL_THREADS_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)

/* All of these need the lock. */

/* Starts one thread, or records in start_error why it could not. */
bool tpool__threads_start_one(tpool_t *pool);

/* If tasks wait and nobody holds the token, hands it to a sleeper or else to a new thread. Then
 * releases the lock, so that the sleeper does not wake only to wait for it. */
void tpool__threads_summon_and_unlock(tpool_t *pool);

/* To be called after a change of `ready` or `max_threads`. */
void tpool__threads_note_surplus(tpool_t *pool);

#pragma GCC visibility pop

#endif
