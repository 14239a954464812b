/* The last ten minutes, a second at a time, and their events, in memory that all processes share.
 *
 * One thread writes: the master, or the loop under --no-master. Any process may read, and nobody
 * waits. Times are since 1970. They follow the system's clock only at the start, so they never go
 * back. */
#ifndef SERVER_STATS_HISTORY_H
#define SERVER_STATS_HISTORY_H

#include "server/base/clock.h"
#include "server/stats/snapshot.h"

#define HISTORY_SPAN_NS (600 * NS_PER_S)
#define HISTORY_STEP_NS NS_PER_S
#define HISTORY_SAMPLES (HISTORY_SPAN_NS / HISTORY_STEP_NS)
#define HISTORY_EVENTS 100

/* Live changes have a ring of their own, so that a test's many cannot push out a crash. */
#define HISTORY_EVENT_RINGS 2

struct history_percentiles {
    uint64_t count; /* 0: there are none */
    uint64_t p50_ns;
    uint64_t p90_ns;
    uint64_t p99_ns;
};

struct history_sample {
    uint64_t time_ns; /* of its end */
    uint64_t length_ns;
    uint64_t values[SNAPSHOT_VALUES]; /* the counters' growth, and the gauges at its end */
    uint64_t blocked_workers;
    uint64_t learned_bound;
    struct history_percentiles queue_wait;
    struct history_percentiles handler;
};

enum history_kind {
    HISTORY_START,
    HISTORY_STOP,
    HISTORY_RELOAD,
    HISTORY_RELOAD_FAILED,
    HISTORY_CRASH,
    HISTORY_REPLACE,
    HISTORY_SUSPEND,
    HISTORY_RESUME,
    HISTORY_CONTROL,
};

struct history_event {
    uint64_t id; /* from 1, across the rings */
    uint64_t time_ns;
    enum history_kind kind;
    pid_t worker;    /* or 0 */
    char cause[400]; /* may be empty, and is cut to fit */
};

/* Each ring has a spare place, for the entry that is being written. */
struct history {
    uint64_t started_ns;
    uint64_t offset_ns; /* from CLOCK_BOOTTIME, which counts while the machine sleeps */
    stats_value sample_count;
    stats_value event_count;
    struct history_sample samples[HISTORY_SAMPLES + 1];
    struct history_ring {
        stats_value count;
        struct history_event events[HISTORY_EVENTS + 1];
    } rings[HISTORY_EVENT_RINGS];

    /* The writer's alone. */
    uint64_t last_ns;
    struct snapshot last;
};

/* Ids count from 1. Those above `after` and up to `last` were kept at one moment. */
struct history_range {
    uint64_t after;
    uint64_t last;
};

/* Once, before the first worker starts. -1 with errno on failure. */
int history_open(struct stats *stats);

/* Just before stats_free. Takes NULL, and stats that have no history. */
void history_close(struct stats *stats);

uint64_t history_now_ns(struct stats *stats);

/* Takes a sample if one is due, and returns how long it is until the next. A call that comes far
 * too late leaves a gap, as nobody knows when in that time the counters grew. */
uint64_t history_advance(struct stats *stats, uint64_t now_ns);

void history_note(struct stats *stats, enum history_kind kind, pid_t worker, const char *cause);

struct history_range history_samples(struct stats *stats);

/* `id` is from that range. False if it has been dropped since. */
bool history_read_sample(struct stats *stats, uint64_t id, struct history_sample *sample);

/* Copies the events that are kept, oldest first, and returns how many there are. */
size_t history_read_events(struct stats *stats,
                           struct history_event events[HISTORY_EVENT_RINGS * HISTORY_EVENTS]);

const char *history_kind_word(enum history_kind kind);

#endif
