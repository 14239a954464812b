/* Counters in memory that all processes share, so that any worker can report for all of them.
 *
 * Each live worker has a slot. A slot's counters are never reset: its next worker counts on from
 * there, so their sums survive reloads and crashes. Nothing is locked, so one process's death
 * can block no other. */
#ifndef SERVER_STATS_STATS_H
#define SERVER_STATS_STATS_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "server/base/refusal.h"
#include "server/stats/value.h"

/* What became of a UDP datagram. */
enum stats_datagram {
    STATS_DATAGRAM_ECHOED,
    STATS_DATAGRAM_REFUSED, /* in `rejected` too */
    STATS_DATAGRAM_IGNORED, /* an answer could have started a loop */
    STATS_DATAGRAM_FAILED,  /* the kernel would not send its reply */
    STATS_DATAGRAM_DROPPED, /* by the kernel, before it could be read */
    STATS_DATAGRAM_OUTCOMES
};

/* Written by the worker's loop alone. Probes and admin requests are not counted. */
struct stats_counters {
    stats_value requests;     /* answered by a handler, whatever the status */
    stats_value responses[6]; /* the same, by status / 100; [0] if it was cut or not begun */
    stats_value rejected[REFUSAL_COUNT];
    stats_value cancelled; /* requests whose client left before their reply was sent */
    stats_value echo_blocks;
    stats_value datagrams[STATS_DATAGRAM_OUTCOMES];
    stats_value messages_in; /* of WebSockets */
    stats_value messages_out;
    stats_value accepted; /* connections */
    stats_value bytes_in;
    stats_value bytes_out;
    stats_value log_dropped;
    stats_value wasted_ns; /* of threads, on output that a client left without */
    struct stats_histogram queue_wait;
    struct stats_histogram handler;
};

/* Zeros while the slot has no worker. */
struct stats_gauges {
    /* Written by the worker's loop. */
    stats_value max_threads;
    stats_value max_queue;
    stats_value changes;     /* how many of those made through /control it has */
    stats_value connections; /* without admin's */
    stats_value websockets;  /* among them */
    stats_value buffered_bytes;
    stats_value submitted;       /* work items put in the pool, less those taken back */
    stats_value learned_bound;   /* by --queue-target auto, on work items; 0: none */
    stats_value learned_wait_ns; /* that the bound stands for */
    stats_value blocked;         /* 1 while --when-full block keeps it from reading */
    stats_value sends;           /* odd from the write that may end a reply until that is counted */
    stats_value unready;         /* 1 while the option `ready` is off; pool threads read it */
    stats_value stopping;        /* 1 from the start of a stop, its --drain-delay included */
    stats_value retiring;        /* 1 once it accepts no more: a stop or a reload */

    /* Written by the master. */
    stats_value suspended; /* 1 from SIGSTOP to SIGCONT */

    /* Read by the other workers' loops, to share out new connections. */
    stats_value accepting;
    stats_value newcomers; /* see net/balance.h, for the next too */
    stats_value lasting;
    stats_value took_ns;        /* when it last took a connection or datagrams */
    stats_value queued_ns;      /* when a request last had to wait for a thread */
    stats_value passed_over_ns; /* set by them: how long it has left a connection waiting */

    /* Written by its pool threads. Waiting is submitted - started; busy is started - finished. */
    alignas(64) stats_value started;
    stats_value finished;
    stats_value threads;  /* past their start hook */
    stats_value starting; /* inside it */
};

struct stats_slot {
    alignas(64) _Atomic pid_t pid; /* 0: no worker */
    struct stats_counters counters;
    struct stats_gauges gauges;
    char crashed_in[STATS_ROUTE_SIZE]; /* a route's label, for the master; else empty */

    /* Written by the master, while the slot has no worker. */
    bool claimed;
    stats_value claimed_at_ns;
    struct stats_counters inherited; /* what the slot's earlier workers counted */
};

struct custom_table;
struct drops;
struct history;
struct series_table;
struct stats;

/* The master makes the table before it forks. More than `workers` can count in it, only a little
 * slower. NULL with errno on failure. */
struct stats *stats_new(unsigned workers);
void stats_free(struct stats *stats);

/* The master claims a slot before a fork (NULL if none is free), and releases it once it has
 * reaped the worker. The worker calls stats_enter first, which sets `pid`. */
struct stats_slot *stats_claim(struct stats *stats);
void stats_enter(struct stats_slot *slot);
void stats_release(struct stats *stats, struct stats_slot *slot);

/* The slot that the calling process has entered. */
struct stats_slot *stats_own_slot(struct stats *stats);

/* The slots that have ever been used are those below stats_slot_count. */
size_t stats_slot_count(const struct stats *stats);
struct stats_slot *stats_slot_at(struct stats *stats, size_t index);
size_t stats_slot_number(const struct stats *stats, const struct stats_slot *slot);

struct series_table *stats_series(struct stats *stats);
struct custom_table *stats_custom(struct stats *stats);
struct drops *stats_drops(struct stats *stats);

/* Whoever opens the history keeps it here, before any fork. NULL until then. */
struct history *stats_history(struct stats *stats);
void stats_set_history(struct stats *stats, struct history *history);

uint64_t stats_uptime_ns(const struct stats *stats);
uint64_t stats_worker_starts(const struct stats *stats);

static inline pid_t stats_pid(const struct stats_slot *slot)
{
    return atomic_load_explicit(&slot->pid, memory_order_relaxed);
}

/* Called before and after a write that may end a reply, as only then is it known what to count. A
 * page of counters waits in between, so that a client which has its reply finds it counted. */
static inline void stats_mark_send(struct stats_gauges *gauges)
{
    atomic_store_explicit(&gauges->sends, stats_get(&gauges->sends) + 1, memory_order_release);
}

#endif
