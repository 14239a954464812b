/* The log of the server that the calling thread works for. No call waits for the disk. */
#ifndef SERVER_BASE_REPORT_H
#define SERVER_BASE_REPORT_H

#include <log.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/queue.h>

#include "server/base/macros.h"

/* Sends the calling thread's reports to `log`, which stays the caller's, and may be NULL. Returns
 * where they went before. */
log_t *report_to(log_t *log);
log_t *report_log(void);

/* A thread that has no log, as one that a module started, reports to the oldest that is shared.
 * With none, its reports are dropped. */
struct report_share {
    log_t *log; /* NULL while it is not shared */
    TAILQ_ENTRY(report_share) link;
};

void report_share(struct report_share *share, log_t *log);

/* Once it returns, no such thread uses that log. Takes a struct of zeros too. */
void report_unshare(struct report_share *share);

void report(int level, const char *format, ...) PRINTF_LIKE(2, 3);
void report_list(int level, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* One source of lines that a peer or a handler can cause at will. Starts as zeros. */
struct report_limit {
    _Atomic uint64_t next_ns;
    _Atomic uint64_t skipped;
};

/* Logs at most a line a second for `limit`, and says how many it left out since the last. */
void report_limited(struct report_limit *limit, int level, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
