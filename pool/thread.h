/* What the library asks of the system about threads. */
#ifndef POOL_THREAD_H
#define POOL_THREAD_H

#include <pthread.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Starts a thread with asynchronous signals blocked. A stack_size of 0 is the system's default.
 * Returns 0 or an error number. */
int tpool__thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *arg);

/* How many CPUs the calling thread may run on. */
int tpool__usable_cpus(void);

#pragma GCC visibility pop

#endif
