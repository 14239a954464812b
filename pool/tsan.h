/* Tells ThreadSanitizer of the hand-offs that atomics make, which it cannot see in a library that
 * was built without it. What comes before a release of an address is ordered before what follows
 * an acquire of it. A library that was built with it says nothing, so its atomics are checked. */
#ifndef POOL_TSAN_H
#define POOL_TSAN_H

#include <stddef.h>

#if defined(__SANITIZE_THREAD__)
#define TSAN_SEES_ATOMICS 1
#elif defined(__has_feature)
#define TSAN_SEES_ATOMICS __has_feature(thread_sanitizer)
#else
#define TSAN_SEES_ATOMICS 0
#endif

/* Weak, and so NULL unless the program brings the sanitizer's runtime. */
void tsan_runtime_acquire(void *address) __asm__("__tsan_acquire") __attribute__((weak));
void tsan_runtime_release(void *address) __asm__("__tsan_release") __attribute__((weak));

static inline void tsan_acquire(void *address)
{
    if (!TSAN_SEES_ATOMICS && tsan_runtime_acquire != NULL)
        tsan_runtime_acquire(address);
}

static inline void tsan_release(void *address)
{
    if (!TSAN_SEES_ATOMICS && tsan_runtime_release != NULL)
        tsan_runtime_release(address);
}

#endif
