#include "server/base/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "server/base/clock.h"

static log_t *process_log;

void report_to(log_t *log)
{
    process_log = log;
}

log_t *report_log(void)
{
    return process_log;
}

void report(int level, const char *format, ...)
{
    if (process_log == NULL)
        return;

    int saved_errno = errno;
    va_list args;
    va_start(args, format);
    (void)log_vprintf(process_log, level, format, args);
    va_end(args);
    errno = saved_errno;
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
    if (process_log == NULL || !log_enabled(process_log, level) || !take_turn(limit))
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
