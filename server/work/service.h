/* What the parts of one worker share. It is all the loop's, but for the marked fields. */
#ifndef SERVER_WORK_SERVICE_H
#define SERVER_WORK_SERVICE_H

#include <log.h>

#include "server/base/budget.h"
#include "server/base/report.h"
#include "server/config/config.h"
#include "server/stats/stats.h"
#include "server/work/alarm.h"

struct service {
    const struct config *config; /* any thread, as config.h allows */
    struct event_base *base;
    struct alarms alarms;
    struct dispatcher *dispatcher;
    struct live *live;
    struct stats_counters *counters;
    struct stats_gauges *gauges;
    struct series_table *series;
    size_t slot_number;
    pid_t pid;
    log_t *access_log;     /* NULL: off */
    struct record *record; /* likewise */
    struct report_limit refusal_limits[REFUSAL_COUNT];
    struct report_limit datagram_limit;

    struct budget budget; /* any thread */
};

/* Any thread. A reply that misses the news keeps its connection, which the drain then finds idle.
 */
static inline bool service_is_draining(const struct service *service)
{
    return stats_get(&service->gauges->retiring);
}

/* Counts a refusal, and logs it at a limited rate. */
static inline void service_count_refusal(struct service *service, enum refusal refusal,
                                         const char *cause)
{
    stats_add(&service->counters->rejected[refusal], 1);
    report_limited(&service->refusal_limits[refusal], TPOOL_LOG_WARN, "refused %s: %s",
                   refusal_word(refusal), cause);
}

#endif
