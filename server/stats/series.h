/* Requests by route and exact status, in memory that all processes share. A series is one pair of
 * the two. Like the other counters, they are never reset, and no process can leave one locked. */
#ifndef SERVER_STATS_SERIES_H
#define SERVER_STATS_SERIES_H

#include "server/stats/places.h"

/* Once there are this many, further routes are counted together, as SERIES_OTHER. */
#define SERIES_MAX 2048
#define SERIES_OTHER "other"

/* Room for those, for SERIES_OTHER with each status, and to find any of them quickly. */
#define SERIES_PLACES PLACES_COUNT

/* Each worker counts in a copy of its own, but for those that must share the last. */
#define SERIES_COPIES 32

#define SERIES_ROUTE_SIZE STATS_ROUTE_SIZE

struct series_name {
    atomic_bool is_set; /* release and acquire, over the rest */
    int status;
    char route[SERIES_ROUTE_SIZE];
};

/* Starts as zeros. Only the pages that are used cost memory. */
struct series_table {
    struct places places;
    struct series_name names[SERIES_PLACES];
    struct stats_histogram durations[SERIES_COPIES][SERIES_PLACES];
};

/* Counts one request. `worker` is the number of the caller's slot. */
void series_observe(struct series_table *table, size_t worker, const char *route, int status,
                    uint64_t ns);

/* Fills `names` in order of route and status, and returns how many there are. */
size_t series_list(const struct series_table *table,
                   const struct series_name *names[SERIES_PLACES]);

/* What one copy has counted of a series. */
const struct stats_histogram *series_part(const struct series_table *table,
                                          const struct series_name *name, size_t copy);

#endif
