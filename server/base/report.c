#include "server/base/report.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

#include "server/base/clock.h"

static _Thread_local log_t *thread_log;

static pthread_mutex_t shares_lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, report_share) shares = TAILQ_HEAD_INITIALIZER(shares);

log_t *report_to(log_t *log)
{
    log_t *earlier = thread_log;

    thread_log = log;
    return earlier;
}

log_t *report_log(void)
{
    return thread_log;
}

void report_share(struct report_share *share, log_t *log)
{
    pthread_mutex_lock(&shares_lock);
    share->log = log;
    TAILQ_INSERT_TAIL(&shares, share, link);
    pthread_mutex_unlock(&shares_lock);
}

void report_unshare(struct report_share *share)
{
    pthread_mutex_lock(&shares_lock);
    if (share->log != NULL)
        TAILQ_REMOVE(&shares, share, link);
    share->log = NULL;
    pthread_mutex_unlock(&shares_lock);
}

void report_list(int level, const char *format, va_list args)
{
    int saved_errno = errno;

    if (thread_log != NULL) {
        (void)log_vprintf(thread_log, level, format, args);
    } else {
        pthread_mutex_lock(&shares_lock);
        if (!TAILQ_EMPTY(&shares))
            (void)log_vprintf(TAILQ_FIRST(&shares)->log, level, format, args);
        pthread_mutex_unlock(&shares_lock);
    }
    errno = saved_errno;
}

void report(int level, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    report_list(level, format, args);
    va_end(args);
}

/* Relaxed throughout: the limit orders no other memory. */
static bool take_turn(struct report_limit *limit)
{
    uint64_t now = clock_now_ns();
    uint64_t next = atomic_load_explicit(&limit->next_ns, memory_order_relaxed);

    if (now >= next &&
        atomic_compare_exchange_strong_explicit(&limit->next_ns, &next, now + NS_PER_S,
                                                memory_order_relaxed, memory_order_relaxed))
        return true;
    atomic_fetch_add_explicit(&limit->skipped, 1, memory_order_relaxed);
    return false;
}

void report_limited(struct report_limit *limit, int level, const char *format, ...)
{
    if ((thread_log != NULL && !log_enabled(thread_log, level)) || !take_turn(limit))
        return;

    char text[1024];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof(text), format, args);
    va_end(args);

    uint64_t skipped = atomic_exchange_explicit(&limit->skipped, 0, memory_order_relaxed);
    if (skipped == 0)
        report(level, "%s", text);
    else
        report(level, "%s (and %" PRIu64 " more like it)", text, skipped);
}
