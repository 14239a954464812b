/* The pool's threads as a group: starting them, waking them, and seeing them out. */
#ifndef POOL_CREW_H
#define POOL_CREW_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)

/* All of these need the lock. */

/* Starts one thread, or records in start_error why it could not. */
bool tpool__crew_start_thread(tpool_t *pool);

/* If tasks wait and nobody holds the token, hands it to a sleeper or else to a new thread. Then
 * releases the lock, so that the sleeper does not wake only to wait for it. */
void tpool__crew_summon_and_unlock(tpool_t *pool);

/* To be called after a change of `ready` or `max_threads`. */
void tpool__crew_note_surplus(tpool_t *pool);

#pragma GCC visibility pop

#endif
