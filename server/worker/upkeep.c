/* The loop's chores: giving memory back, and publishing numbers that are counted elsewhere. */
#include <malloc.h>

#include "server/base/clock.h"
#include "server/work/dispatch.h"
#include "server/worker/state.h"

/* Memory kept for speed goes back to the system once the loop has been idle for about this long. */
#define TIDY_NS NS_PER_S

#define HEAP_BLOCK_BYTES (4 * 1024 * 1024)
#define HEAP_SLACK_BYTES (32 * 1024 * 1024)

/* A number that changes whenever the process does any work but admin's. */
static uint64_t activity(const struct loop *loop)
{
    const struct stats_counters *counters = loop->service.counters;
    uint64_t datagrams = 0;

    for (size_t i = 0; i < STATS_DATAGRAM_OUTCOMES; i++)
        datagrams += stats_get(&counters->datagrams[i]);
    return datagrams + stats_get(&counters->bytes_in) + stats_get(&counters->bytes_out) +
           stats_get(&counters->accepted) + loop->connections.count;
}

static void on_tidy_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct loop *loop = CONTAINER_OF(alarm, struct loop, tidy_alarm);

    (void)now_ns;
    if (activity(loop) == loop->tidy_activity) {
        exchanges_trim(&loop->exchanges);
        exchanges_trim(&loop->admin_exchanges);
        if (!loop->service.config->is_embedded)
            malloc_trim(0);
    }
}

static void schedule_tidying(struct loop *loop)
{
    if (!alarm_is_set(&loop->tidy_alarm) && activity(loop) != loop->tidy_activity) {
        loop->tidy_activity = activity(loop);
        alarm_set(&loop->tidy_alarm, clock_now_ns() + TIDY_NS);
    }
}

static uint64_t dropped_lines(const struct loop *loop)
{
    const struct service *service = &loop->service;
    log_t *log = loop->log;
    uint64_t count = log == NULL ? 0 : log_dropped(log);

    if (service->access_log != NULL && service->access_log != log)
        count += log_dropped(service->access_log);
    return count;
}

static void publish(struct loop *loop)
{
    struct service *service = &loop->service;
    uint64_t dropped = dropped_lines(loop);

    stats_set(&service->gauges->buffered_bytes, budget_used(&service->budget));
    stats_set(&service->gauges->blocked, dispatch_is_blocked(service->dispatcher));
    stats_add(&service->counters->log_dropped, dropped - loop->dropped_lines);
    loop->dropped_lines = dropped;
}

/* Left to itself, malloc gives large buffers back after each batch, and every page of them
 * then faults in again. Tidying gives them back instead, which it can do only for the main
 * arena; and with one arena, a buffer that one thread has freed serves any other. */
static void tune_allocator(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, HEAP_SLACK_BYTES);
}

void upkeep_init(struct loop *loop)
{
    if (!loop->service.config->is_embedded)
        tune_allocator();
    alarm_open(&loop->tidy_alarm, &loop->service.alarms, on_tidy_alarm);
}

void upkeep_end_pass(struct loop *loop)
{
    schedule_tidying(loop);
    publish(loop);
}
