/* One thread's round: take a task, run it, and with none to take spin, sleep or retire. */
#ifndef POOL_RUN_H
#define POOL_RUN_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)

/* Neither is called with the lock. */

/* Runs tasks until the thread should leave; by then it no longer counts as ready. */
void tpool__run_tasks(struct pool_thread *self);

/* Gives up the token, if this thread holds it, and summons another thread if tasks wait. */
void tpool__run_pass_token(struct pool_thread *self);

#pragma GCC visibility pop

#endif
