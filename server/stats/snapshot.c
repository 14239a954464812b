#include "server/stats/snapshot.h"

#include <inttypes.h>
#include <stdio.h>

#include "server/base/clock.h"
#include "server/base/macros.h"

static const char *status_class_word(size_t offset)
{
    static const char *const words[SNAPSHOT_STATUS_CLASSES] = {"none", "1xx", "2xx",
                                                               "3xx",  "4xx", "5xx"};
    return words[offset];
}

static const char *reason_word(size_t offset)
{
    return refusal_word((enum refusal)offset);
}

static const char *outcome_word(size_t offset)
{
    static const char *const words[STATS_DATAGRAM_OUTCOMES] = {"echoed", "refused", "ignored",
                                                               "failed", "dropped"};
    return words[offset];
}

static const char *const thread_states[] = {"busy", "idle", "retired"};

static const char *thread_state_word(size_t offset)
{
    return thread_states[offset];
}

const struct snapshot_measure snapshot_measures[] = {
    {"requests", "tpoold_requests_total", "Requests that a handler answered, whatever the status.",
     .first = SNAPSHOT_REQUESTS},
    {"responses", "tpoold_responses_total", "Handlers' answers, by class of status; none if cut.",
     .first = SNAPSHOT_RESPONSES, SNAPSHOT_STATUS_CLASSES, "class", status_class_word},
    {"rejected", "tpoold_rejected_total", "Refused requests, echo connections and datagrams.",
     .first = SNAPSHOT_REJECTED, REFUSAL_COUNT, "reason", reason_word},
    {"cancelled", "tpoold_cancelled_total", "Requests whose client left before the reply was sent.",
     .first = SNAPSHOT_CANCELLED},
    {"echo_blocks", "tpoold_echo_blocks_total", "Blocks of echo streams that crossed the pool.",
     .first = SNAPSHOT_ECHO_BLOCKS},
    {"datagrams", "tpoold_datagrams_total", "UDP datagrams, by what became of them.",
     .first = SNAPSHOT_DATAGRAMS, STATS_DATAGRAM_OUTCOMES, "outcome", outcome_word},
    {"messages_in", "tpoold_received_messages_total", "Whole WebSocket messages from clients.",
     .first = SNAPSHOT_MESSAGES_IN},
    {"messages_out", "tpoold_sent_messages_total", "WebSocket messages from handlers.",
     .first = SNAPSHOT_MESSAGES_OUT},
    {"accepted", "tpoold_accepted_connections_total", "Connections accepted.",
     .first = SNAPSHOT_ACCEPTED},
    {"bytes_in", "tpoold_received_bytes_total", "Bytes read from clients.",
     .first = SNAPSHOT_BYTES_IN},
    {"bytes_out", "tpoold_sent_bytes_total", "Bytes written to clients.",
     .first = SNAPSHOT_BYTES_OUT},
    {"log_dropped", "tpoold_dropped_log_lines_total", "Lines that a log could not take in time.",
     .first = SNAPSHOT_LOG_DROPPED},
    {"wasted_seconds", "tpoold_wasted_seconds_total",
     "Thread time spent on requests whose client left without the reply.",
     .first = SNAPSHOT_WASTED_NS, .is_duration = true},
    {"queue_depth", "tpoold_queue_depth", "Work items that wait for a thread.",
     .first = SNAPSHOT_QUEUE_DEPTH},
    {"queue_limit", "tpoold_queue_limit", "Work items that may wait.",
     .first = SNAPSHOT_QUEUE_LIMIT},
    {"threads", "tpoold_threads", "Pool threads. A retired one returns on demand.",
     .first = SNAPSHOT_THREADS_BUSY, ARRAY_SIZE(thread_states), "state", thread_state_word},
    {"connections", "tpoold_connections", "Open connections, without the admin listener's.",
     .first = SNAPSHOT_CONNECTIONS},
    {"websockets", "tpoold_websockets", "Open connections that are WebSockets.",
     .first = SNAPSHOT_WEBSOCKETS},
    {"buffered_bytes", "tpoold_buffered_bytes", "Memory that counts towards --max-buffered.",
     .first = SNAPSHOT_BUFFERED_BYTES},
    {0},
};

/* Two values are never read at one instant, so either may be the later. */
static uint64_t excess(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

static void add_counters(uint64_t *values, const struct stats_counters *counters)
{
    values[SNAPSHOT_REQUESTS] += stats_get(&counters->requests);
    for (size_t i = 0; i < SNAPSHOT_STATUS_CLASSES; i++)
        values[SNAPSHOT_RESPONSES + i] += stats_get(&counters->responses[i]);
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        values[SNAPSHOT_REJECTED + i] += stats_get(&counters->rejected[i]);
    values[SNAPSHOT_CANCELLED] += stats_get(&counters->cancelled);
    values[SNAPSHOT_ECHO_BLOCKS] += stats_get(&counters->echo_blocks);
    for (size_t i = 0; i < STATS_DATAGRAM_OUTCOMES; i++)
        values[SNAPSHOT_DATAGRAMS + i] += stats_get(&counters->datagrams[i]);
    values[SNAPSHOT_MESSAGES_IN] += stats_get(&counters->messages_in);
    values[SNAPSHOT_MESSAGES_OUT] += stats_get(&counters->messages_out);
    values[SNAPSHOT_ACCEPTED] += stats_get(&counters->accepted);
    values[SNAPSHOT_BYTES_IN] += stats_get(&counters->bytes_in);
    values[SNAPSHOT_BYTES_OUT] += stats_get(&counters->bytes_out);
    values[SNAPSHOT_LOG_DROPPED] += stats_get(&counters->log_dropped);
    values[SNAPSHOT_WASTED_NS] += stats_get(&counters->wasted_ns);
}

static void add_gauges(uint64_t *values, const struct stats_gauges *gauges)
{
    /* In this order, work that moves on meanwhile can hide from the queue but never overfill it. */
    uint64_t submitted = stats_get(&gauges->submitted);
    uint64_t started = stats_get(&gauges->started);
    uint64_t busy = excess(started, stats_get(&gauges->finished));
    uint64_t threads = stats_get(&gauges->threads);
    uint64_t max_threads = stats_get(&gauges->max_threads);
    uint64_t starting = stats_get(&gauges->starting);

    values[SNAPSHOT_QUEUE_DEPTH] += excess(submitted, started);
    values[SNAPSHOT_THREADS_BUSY] += busy + starting;
    values[SNAPSHOT_CONNECTIONS] += stats_get(&gauges->connections);
    values[SNAPSHOT_WEBSOCKETS] += stats_get(&gauges->websockets);
    values[SNAPSHOT_BUFFERED_BYTES] += stats_get(&gauges->buffered_bytes);

    /* What a draining worker is not using is no room for new work. */
    if (stats_get(&gauges->retiring)) {
        values[SNAPSHOT_QUEUE_LIMIT] += excess(submitted, started);
        return;
    }
    values[SNAPSHOT_QUEUE_LIMIT] += stats_get(&gauges->max_queue);
    values[SNAPSHOT_THREADS_IDLE] += excess(MIN(threads, max_threads), busy);
    values[SNAPSHOT_THREADS_RETIRED] += excess(max_threads, MAX(threads, busy) + starting);
}

static void add_histogram(struct snapshot_histogram *sum, const struct stats_histogram *histogram)
{
    for (size_t i = 0; i < STATS_BUCKETS; i++) {
        uint64_t count = stats_get(&histogram->buckets[i]);
        sum->buckets[i] += count;
        sum->count += count;
    }
    sum->sum_ns += stats_get(&histogram->sum_ns);
}

/* A limit of 0 is none. */
static void keep_stricter(uint64_t *kept, uint64_t limit)
{
    if (limit != 0 && (*kept == 0 || limit < *kept))
        *kept = limit;
}

bool snapshot_is_current(struct snapshot_wait *wait, struct stats *stats)
{
    for (; wait->slot < stats_slot_count(stats); wait->slot++, wait->sends = 0) {
        const struct stats_gauges *gauges = &stats_slot_at(stats, wait->slot)->gauges;

        /* Acquire, to see what was counted before the second mark. */
        uint64_t sends = atomic_load_explicit(&gauges->sends, memory_order_acquire);
        if (wait->sends == 0 && sends % 2 == 1)
            wait->sends = sends;
        if (wait->sends != 0 && wait->sends == sends && !stats_get(&gauges->suspended))
            return false;
    }
    return true;
}

void snapshot_take(struct snapshot *snapshot, struct stats *stats)
{
    *snapshot = (struct snapshot){
        .worker_starts = stats_worker_starts(stats),
        .uptime_ns = stats_uptime_ns(stats),
    };
    for (size_t i = 0; i < stats_slot_count(stats); i++) {
        const struct stats_slot *slot = stats_slot_at(stats, i);
        add_counters(snapshot->values, &slot->counters);
        add_gauges(snapshot->values, &slot->gauges);
        add_histogram(&snapshot->queue_wait, &slot->counters.queue_wait);
        add_histogram(&snapshot->handler, &slot->counters.handler);
        keep_stricter(&snapshot->learned_bound, stats_get(&slot->gauges.learned_bound));
        keep_stricter(&snapshot->learned_wait_ns, stats_get(&slot->gauges.learned_wait_ns));
        snapshot->blocked_workers += stats_get(&slot->gauges.blocked);
        snapshot->workers += stats_pid(slot) != 0;
    }
}

struct snapshot_histogram snapshot_take_series(struct stats *stats, const struct series_name *name)
{
    const struct series_table *table = stats_series(stats);
    struct snapshot_histogram sum = {0};

    for (size_t copy = 0; copy < MIN(stats_slot_count(stats), table->copies); copy++)
        add_histogram(&sum, series_part(table, name, copy));
    return sum;
}

static const char *worker_state(const struct stats_gauges *gauges)
{
    if (stats_get(&gauges->suspended))
        return "suspended";
    if (stats_get(&gauges->retiring))
        return "draining";
    if (stats_get(&gauges->stopping))
        return "stopping";
    return stats_get(&gauges->max_threads) > 0 ? "serving" : "starting";
}

bool snapshot_take_worker(struct snapshot_worker *worker, const struct stats_slot *slot)
{
    *worker = (struct snapshot_worker){
        .pid = stats_pid(slot),
        .state = worker_state(&slot->gauges),
        .uptime_ns = excess(clock_now_ns(), stats_get(&slot->claimed_at_ns)),
    };
    uint64_t inherited[SNAPSHOT_VALUES] = {0};
    add_counters(inherited, &slot->inherited);
    add_counters(worker->values, &slot->counters);
    for (size_t i = 0; i < SNAPSHOT_FIRST_GAUGE; i++)
        worker->values[i] = excess(worker->values[i], inherited[i]);
    add_gauges(worker->values, &slot->gauges);
    return worker->pid != 0;
}

struct snapshot_seconds snapshot_seconds(uint64_t ns)
{
    struct snapshot_seconds seconds;
    int end = snprintf(seconds.text, sizeof(seconds.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S,
                       ns % NS_PER_S);
    while (seconds.text[end - 1] == '0')
        end--;
    if (seconds.text[end - 1] == '.')
        end--;
    seconds.text[end] = '\0';
    return seconds;
}
