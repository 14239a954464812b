#include "server/stats/stats.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/base/shared.h"
#include "server/stats/custom.h"
#include "server/stats/drops.h"
#include "server/stats/series.h"

/* The master alone writes all but the slots and the three tables. */
struct stats {
    uint64_t made_at_ns;
    stats_value slot_count;
    stats_value worker_starts;
    struct stats_slot slots[STATS_MAX_SLOTS];
    struct series_table *series;
    struct custom_table custom;
    struct drops drops;
    struct history *history;
};

struct stats *stats_new(unsigned workers)
{
    struct stats *stats = shared_map(sizeof(*stats));
    if (stats == NULL)
        return NULL;
    stats->made_at_ns = clock_now_ns();
    stats->series = series_new(2 * (size_t)workers); /* a reload's run beside the old ones */
    if (stats->series == NULL) {
        stats_free(stats);
        return NULL;
    }
    return stats;
}

void stats_free(struct stats *stats)
{
    if (stats != NULL)
        series_free(stats->series);
    shared_unmap(stats, sizeof(*stats));
}

struct stats_slot *stats_claim(struct stats *stats)
{
    size_t index = 0;
    while (index < STATS_MAX_SLOTS && stats->slots[index].claimed)
        index++;
    if (index == STATS_MAX_SLOTS) {
        errno = ENOSPC;
        return NULL;
    }

    struct stats_slot *slot = &stats->slots[index];
    slot->claimed = true;
    memset(slot->crashed_in, 0, sizeof(slot->crashed_in));
    stats_set(&slot->claimed_at_ns, clock_now_ns());
    memcpy(&slot->inherited, &slot->counters, sizeof(slot->inherited));
    stats_add(&stats->worker_starts, 1);
    if (index == stats_slot_count(stats))
        stats_add(&stats->slot_count, 1);
    return slot;
}

void stats_enter(struct stats_slot *slot)
{
    atomic_store_explicit(&slot->pid, getpid(), memory_order_relaxed);
}

void stats_release(struct stats *stats, struct stats_slot *slot)
{
    assert((size_t)(slot - stats->slots) < stats_slot_count(stats) && slot->claimed);
    atomic_store_explicit(&slot->pid, 0, memory_order_relaxed);
    memset(&slot->gauges, 0, sizeof(slot->gauges));
    custom_clear_gauges(&stats->custom, stats_slot_number(stats, slot));
    slot->claimed = false;
}

struct stats_slot *stats_own_slot(struct stats *stats)
{
    pid_t pid = getpid();
    size_t index = 0;
    while (stats_pid(&stats->slots[index]) != pid) {
        index++;
        assert(index < stats_slot_count(stats));
    }
    return &stats->slots[index];
}

size_t stats_slot_count(const struct stats *stats)
{
    return stats_get(&stats->slot_count);
}

struct stats_slot *stats_slot_at(struct stats *stats, size_t index)
{
    return &stats->slots[index];
}

size_t stats_slot_number(const struct stats *stats, const struct stats_slot *slot)
{
    return (size_t)(slot - stats->slots);
}

struct series_table *stats_series(struct stats *stats)
{
    return stats->series;
}

struct custom_table *stats_custom(struct stats *stats)
{
    return &stats->custom;
}

struct drops *stats_drops(struct stats *stats)
{
    return &stats->drops;
}

struct history *stats_history(struct stats *stats)
{
    return stats->history;
}

void stats_set_history(struct stats *stats, struct history *history)
{
    stats->history = history;
}

uint64_t stats_uptime_ns(const struct stats *stats)
{
    return clock_now_ns() - stats->made_at_ns;
}

uint64_t stats_worker_starts(const struct stats *stats)
{
    return stats_get(&stats->worker_starts);
}
