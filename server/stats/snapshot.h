/* The shared counters as plain numbers, and the one table that names them for /stats and /metrics.
 * Workers count on while a snapshot is taken, so its numbers agree exactly only at rest. */
#ifndef SERVER_STATS_SNAPSHOT_H
#define SERVER_STATS_SNAPSHOT_H

#include "server/stats/series.h"
#include "server/stats/stats.h"

#define SNAPSHOT_STATUS_CLASSES 6 /* none, and 1xx to 5xx */

enum snapshot_index {
    /* Counters. */
    SNAPSHOT_REQUESTS,
    SNAPSHOT_RESPONSES,
    SNAPSHOT_REJECTED = SNAPSHOT_RESPONSES + SNAPSHOT_STATUS_CLASSES,
    SNAPSHOT_CANCELLED = SNAPSHOT_REJECTED + REFUSAL_COUNT,
    SNAPSHOT_ECHO_BLOCKS,
    SNAPSHOT_DATAGRAMS,
    SNAPSHOT_MESSAGES_IN = SNAPSHOT_DATAGRAMS + STATS_DATAGRAM_OUTCOMES,
    SNAPSHOT_MESSAGES_OUT,
    SNAPSHOT_ACCEPTED,
    SNAPSHOT_BYTES_IN,
    SNAPSHOT_BYTES_OUT,
    SNAPSHOT_LOG_DROPPED,
    SNAPSHOT_WASTED_NS,

    /* Gauges. */
    SNAPSHOT_QUEUE_DEPTH,
    SNAPSHOT_QUEUE_LIMIT,
    SNAPSHOT_THREADS_BUSY,
    SNAPSHOT_THREADS_IDLE,
    SNAPSHOT_THREADS_RETIRED,
    SNAPSHOT_CONNECTIONS,
    SNAPSHOT_WEBSOCKETS,
    SNAPSHOT_BUFFERED_BYTES,

    SNAPSHOT_VALUES,
    SNAPSHOT_FIRST_GAUGE = SNAPSHOT_QUEUE_DEPTH,
};

/* One value, or a run of them that a label tells apart. */
struct snapshot_measure {
    const char *key;    /* in /stats */
    const char *metric; /* in /metrics */
    const char *help;
    enum snapshot_index first;
    size_t count;                       /* with a label */
    const char *label;                  /* NULL: one value */
    const char *(*word)(size_t offset); /* the label's value */
    bool is_duration;                   /* one value, of nanoseconds, that is shown in seconds */
};

/* Ends with a NULL key. */
extern const struct snapshot_measure snapshot_measures[];

struct snapshot_histogram {
    uint64_t buckets[STATS_BUCKETS]; /* not cumulative */
    uint64_t count;
    uint64_t sum_ns;
};

/* Every worker that has ever run, summed. */
struct snapshot {
    uint64_t values[SNAPSHOT_VALUES];
    struct snapshot_histogram queue_wait;
    struct snapshot_histogram handler;
    uint64_t workers; /* alive */
    uint64_t blocked_workers;
    uint64_t learned_bound;   /* the lowest of any worker; 0: none */
    uint64_t learned_wait_ns; /* likewise */
    uint64_t worker_starts;
    uint64_t uptime_ns;
};

/* One worker, since it started. */
struct snapshot_worker {
    pid_t pid;
    const char *state;
    uint64_t uptime_ns;
    uint64_t values[SNAPSHOT_VALUES];
};

/* A worker counts a reply just after the write that ends it, so its client may be quicker. This
 * is a wait for the workers that are between the two. It starts as zeros. */
struct snapshot_wait {
    size_t slot;    /* those before it are done with */
    uint64_t sends; /* the odd value that it was found at, or 0 */
};

/* Whether every reply that was sent before the wait's first call is counted, but for a suspended
 * worker's. Like all of these, it never blocks. */
bool snapshot_is_current(struct snapshot_wait *wait, struct stats *stats);

void snapshot_take(struct snapshot *snapshot, struct stats *stats);

/* One series, summed over the workers. */
struct snapshot_histogram snapshot_take_series(struct stats *stats, const struct series_name *name);

/* False if the slot has no worker. */
bool snapshot_take_worker(struct snapshot_worker *worker, const struct stats_slot *slot);

struct snapshot_seconds {
    char text[sizeof("18446744073.709551615")];
};

/* The exact decimal, with no needless zeros. Unlike "%g", it is safe from a module's setlocale. */
struct snapshot_seconds snapshot_seconds(uint64_t ns);

#endif
