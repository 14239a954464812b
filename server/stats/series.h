/* Requests by route, exact status and outcome, in memory that all processes share. A series is one
 * value of each. Like the other counters, they are never reset, and no process can leave one
 * locked. */
#ifndef SERVER_STATS_SERIES_H
#define SERVER_STATS_SERIES_H

#include "server/stats/places.h"

/* Once there are this many, further routes are counted together, as SERIES_OTHER. */
#define SERIES_MAX 2048
#define SERIES_OTHER "other"

#define SERIES_MAX_COPIES 32

enum series_outcome {
    SERIES_SERVED, /* by a handler, whatever the status, and even if it cut the reply */
    SERIES_REFUSED,
    SERIES_CANCELLED,
    SERIES_OUTCOMES,
};

struct series_end {
    int status;
    enum series_outcome outcome;
};

struct series_name {
    atomic_bool is_set; /* release and acquire, over the rest */
    struct series_end end;
    char route[STATS_ROUTE_SIZE];
};

/* Each slot counts in a copy of its own, but for those that must share the last. */
struct series_table {
    struct places places;
    struct series_name names[PLACES_COUNT];
    size_t copies;
    struct stats_histogram durations[][PLACES_COUNT];
};

/* With a copy for each of the first `slots`, as far as SERIES_MAX_COPIES allows. A copy takes 9 MB
 * of addresses, though only the pages that are used cost memory. NULL with errno on failure. */
struct series_table *series_new(size_t slots);
void series_free(struct series_table *table);

/* Counts one request. `slot` is the number of the caller's. */
void series_observe(struct series_table *table, size_t slot, const char *route,
                    struct series_end end, uint64_t ns);

/* Fills `names` in order of route, status and outcome, and returns how many there are. */
size_t series_list(const struct series_table *table, const struct series_name *names[PLACES_COUNT]);

/* What one copy has counted of a series. */
const struct stats_histogram *series_part(const struct series_table *table,
                                          const struct series_name *name, size_t copy);

const char *series_outcome_word(enum series_outcome outcome);

#endif
