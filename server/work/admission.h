/* Tells overload from a burst, under --when-full reject.
 *
 * One pass of the loop can find more requests than the queue holds before any pool thread has had
 * the CPU. So what does not fit is refused only if the pool has not got through half its bound
 * within a short grace, and every thread is inside a task. After that the grace is skipped until
 * the pool has drained by half, so that it is paid once an episode. */
#ifndef SERVER_WORK_ADMISSION_H
#define SERVER_WORK_ADMISSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Time enough for sleeping threads to wake and begin. The rule errs if a pool's only thread loses
 * the CPU for this long inside a task, as that looks like a slow handler. */
#define ADMISSION_GRACE_NS UINT64_C(2000000)

/* Starts as zeros, with `capacity` set. */
struct admission {
    size_t capacity;        /* threads + queue */
    uint64_t full_since_ns; /* 0 while everything fits */
    size_t finished;        /* since then */
    bool overloaded;
};

/* An item has left the pool, in which `remaining` are left. */
void admission_note_finished(struct admission *admission, size_t remaining);

/* Nothing is waiting for room. */
void admission_note_fit(struct admission *admission);

/* Something does not fit. Says whether to refuse it now; if not, ask again soon. */
bool admission_refuses(struct admission *admission, uint64_t now_ns, bool every_thread_busy);

#endif
