/* What the library asks of the system about threads. */
#ifndef POOL_SYSTEM_H
#define POOL_SYSTEM_H

#include <pthread.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Starts a thread with asynchronous signals blocked. A stack_size of 0 is the system's default.
 * Returns 0 or an error number. */
int tpool__system_start_thread(pthread_t *thread, size_t stack_size, void *(*run)(void *),
                               void *arg);

/* How many CPUs the calling thread may run on. */
int tpool__system_usable_cpus(void);

/* Changes in each forked child, once the call below has returned 0 and not an error. */
extern unsigned tpool__system_forks;
int tpool__system_count_forks(void);

#pragma GCC visibility pop

#endif
