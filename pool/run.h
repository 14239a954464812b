/* One thread's round: take a task, run it, and with none to take spin, sleep or retire. */
#ifndef POOL_RUN_H
#define POOL_RUN_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)

/* None is called with the lock. */

/* Runs tasks until the thread should leave; by then it no longer counts as ready. */
void tpool__run_tasks(struct pool_thread *self);

/* Gives up the token, if this thread holds it, and summons another thread if tasks wait. */
void tpool__run_pass_token(struct pool_thread *self);

/* Runs a task inside the one that this thread is running. The caller accounts for it. */
void tpool__run_inside(struct pool_thread *self, struct entry entry);

/* Whether one of the group's tasks is on this thread's stack. */
bool tpool__run_is_inside(const struct pool_thread *self, const tpool_group_t *group);

#pragma GCC visibility pop

#endif
