/* One thread's life: its start hook, its tasks, its stop hook, and its departure. */
#ifndef POOL_LIFE_H
#define POOL_LIFE_H

#pragma GCC visibility push(hidden)

/* What each thread of a pool runs; `arg` is the pool. */
void *tpool__life_main(void *arg);

#pragma GCC visibility pop

#endif
