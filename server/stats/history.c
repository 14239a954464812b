#include "server/stats/history.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/base/macros.h"
#include "server/base/shared.h"

#define LONGEST_SAMPLE_NS (3 * HISTORY_STEP_NS)

int history_open(struct stats *stats)
{
    struct history *history = shared_map(sizeof(*history));
    if (history == NULL)
        return -1;

    stats_set_history(stats, history);
    history->started_ns = clock_read_ns(CLOCK_REALTIME);
    history->offset_ns = history->started_ns - clock_read_ns(CLOCK_BOOTTIME);
    history->last_ns = history->started_ns;
    history_note(stats, HISTORY_START, 0, "");
    return 0;
}

void history_close(struct stats *stats)
{
    if (stats != NULL)
        shared_unmap(stats_history(stats), sizeof(struct history));
}

uint64_t history_now_ns(struct stats *stats)
{
    return clock_read_ns(CLOCK_BOOTTIME) + stats_history(stats)->offset_ns;
}

/* Both sides modify the count, with acquire and release. So a reader sees the entries that it
 * counts, and one that has copied part of a newer entry finds that its own was dropped. */
static void publish(stats_value *count)
{
    atomic_fetch_add_explicit(count, 1, memory_order_acq_rel);
}

static struct history_range range_of(stats_value *count, uint64_t capacity)
{
    uint64_t last = atomic_fetch_add_explicit(count, 0, memory_order_acq_rel);

    return (struct history_range){last - MIN(last, capacity), last};
}

/* The harmonic mean of a bucket's bounds is within 5% of every duration between them. */
static uint64_t typical_ns(size_t bucket)
{
    double high = (double)stats_bucket_bound_ns(bucket);

    if (bucket == 0)
        return (uint64_t)(high / 2);

    double low = (double)stats_bucket_bound_ns(bucket - 1);
    return (uint64_t)(bucket == STATS_BUCKETS - 1 ? low : 2 * low * high / (low + high));
}

static uint64_t percentile_ns(const struct snapshot_histogram *before,
                              const struct snapshot_histogram *after, uint64_t percent)
{
    uint64_t rank = ((after->count - before->count) * percent + 99) / 100;
    uint64_t so_far = 0;
    size_t bucket = 0;

    while ((so_far += after->buckets[bucket] - before->buckets[bucket]) < rank)
        bucket++;
    return typical_ns(bucket);
}

static struct history_percentiles percentiles_between(const struct snapshot_histogram *before,
                                                      const struct snapshot_histogram *after)
{
    return (struct history_percentiles){
        .count = after->count - before->count,
        .p50_ns = percentile_ns(before, after, 50),
        .p90_ns = percentile_ns(before, after, 90),
        .p99_ns = percentile_ns(before, after, 99),
    };
}

static void add_sample(struct history *history, const struct snapshot *now, uint64_t now_ns)
{
    const struct snapshot *last = &history->last;
    uint64_t id = stats_get(&history->sample_count) + 1;
    struct history_sample *sample = &history->samples[id % ARRAY_SIZE(history->samples)];

    *sample = (struct history_sample){
        .time_ns = now_ns,
        .length_ns = now_ns - history->last_ns,
        .blocked_workers = now->blocked_workers,
        .learned_bound = now->learned_bound,
        .queue_wait = percentiles_between(&last->queue_wait, &now->queue_wait),
        .handler = percentiles_between(&last->handler, &now->handler),
    };
    for (size_t i = 0; i < SNAPSHOT_VALUES; i++)
        sample->values[i] = now->values[i] - (i < SNAPSHOT_FIRST_GAUGE ? last->values[i] : 0);
    publish(&history->sample_count);
}

uint64_t history_advance(struct stats *stats, uint64_t now_ns)
{
    struct history *history = stats_history(stats);
    uint64_t passed_ns = now_ns - history->last_ns;
    struct snapshot now;

    if (passed_ns < HISTORY_STEP_NS)
        return HISTORY_STEP_NS - passed_ns;
    snapshot_take(&now, stats);
    if (passed_ns <= LONGEST_SAMPLE_NS)
        add_sample(history, &now, now_ns);
    history->last = now;
    history->last_ns = now_ns;
    return HISTORY_STEP_NS;
}

void history_note(struct stats *stats, enum history_kind kind, pid_t worker, const char *cause)
{
    struct history *history = stats_history(stats);
    struct history_ring *ring = &history->rings[kind == HISTORY_CONTROL];
    struct history_event *event =
        &ring->events[(stats_get(&ring->count) + 1) % ARRAY_SIZE(ring->events)];

    *event = (struct history_event){stats_get(&history->event_count) + 1, history_now_ns(stats),
                                    kind, worker, ""};
    (void)snprintf(event->cause, sizeof(event->cause), "%s", cause);
    publish(&ring->count);
    publish(&history->event_count);
}

struct history_range history_samples(struct stats *stats)
{
    return range_of(&stats_history(stats)->sample_count, HISTORY_SAMPLES);
}

bool history_read_sample(struct stats *stats, uint64_t id, struct history_sample *sample)
{
    const struct history *history = stats_history(stats);

    *sample = history->samples[id % ARRAY_SIZE(history->samples)];
    return id > history_samples(stats).after;
}

static int compare_events(const void *one, const void *other)
{
    const struct history_event *a = one;
    const struct history_event *b = other;

    return (a->id > b->id) - (a->id < b->id);
}

size_t history_read_events(struct stats *stats,
                           struct history_event events[HISTORY_EVENT_RINGS * HISTORY_EVENTS])
{
    struct history *history = stats_history(stats);
    size_t count = 0;

    /* A later event might be found in one ring, and the one before it missed in the other. */
    uint64_t last_id = range_of(&history->event_count, 0).last;

    for (size_t i = 0; i < HISTORY_EVENT_RINGS; i++) {
        struct history_ring *ring = &history->rings[i];
        struct history_range range = range_of(&ring->count, HISTORY_EVENTS);

        for (uint64_t number = range.after + 1; number <= range.last; number++) {
            events[count] = ring->events[number % ARRAY_SIZE(ring->events)];
            count += number > range_of(&ring->count, HISTORY_EVENTS).after &&
                     events[count].id <= last_id;
        }
    }
    qsort(events, count, sizeof(*events), compare_events);
    return count;
}

const char *history_kind_word(enum history_kind kind)
{
    static const char *const words[] = {
        [HISTORY_START] = "start",     [HISTORY_STOP] = "stop",
        [HISTORY_RELOAD] = "reload",   [HISTORY_RELOAD_FAILED] = "reload_failed",
        [HISTORY_CRASH] = "crash",     [HISTORY_REPLACE] = "replace",
        [HISTORY_SUSPEND] = "suspend", [HISTORY_RESUME] = "resume",
        [HISTORY_CONTROL] = "control",
    };
    return words[kind];
}
