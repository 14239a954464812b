/* Memory that a process shares with those that it forks afterwards. */
#ifndef SERVER_BASE_SHARED_H
#define SERVER_BASE_SHARED_H

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

/* It starts as zeros, and a page costs nothing until it is used. NULL with errno on failure. */
static inline void *shared_map(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return memory != MAP_FAILED ? memory : NULL;
}

/* From the calling process alone. Takes NULL too. */
static inline void shared_unmap(void *memory, size_t size)
{
    if (memory != NULL)
        munmap(memory, size);
}

/* For a lock in that memory. If its holder dies, the next to take it gets EOWNERDEAD. -1 with errno
 * on failure. */
static inline int shared_lock_init(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    errno = pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return errno == 0 ? 0 : -1;
}

#endif
