/* The process's own log. Any thread may report; no call waits for the disk. */
#ifndef SERVER_BASE_REPORT_H
#define SERVER_BASE_REPORT_H

#include <log.h>
#include <stdatomic.h>
#include <stdint.h>

#include "server/base/macros.h"

/* Sends reports to `log`, which stays the caller's; with NULL they are dropped. Call it only
 * while no other thread reports. */
void report_to(log_t *log);
log_t *report_log(void);

void report(int level, const char *format, ...) PRINTF_LIKE(2, 3);

/* One source of lines that a peer or a handler can cause at will. Starts as zeros. */
struct report_limit {
    _Atomic uint64_t next_ns;
    _Atomic uint64_t skipped;
};

/* Logs at most a line a second for `limit`, and says how many it left out since the last. */
void report_limited(struct report_limit *limit, int level, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
