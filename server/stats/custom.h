/* Modules' own counters and gauges, in memory that all processes share. Each worker's slot has its
 * own value of each. As with the server's, a counter is never reset, and a gauge's value leaves
 * with its worker. */
#ifndef SERVER_STATS_CUSTOM_H
#define SERVER_STATS_CUSTOM_H

#include "server/stats/places.h"

#define CUSTOM_MAX 1024
#define CUSTOM_TEXT_SIZE 256

struct custom_metric {
    atomic_bool is_set; /* release and acquire, over the rest */
    bool is_gauge;
    char name[CUSTOM_TEXT_SIZE]; /* with any labels */
    char help[CUSTOM_TEXT_SIZE];
};

/* Starts as zeros. Only the pages that are used cost memory. */
struct custom_table {
    struct places places;
    struct custom_metric metrics[PLACES_COUNT];
    stats_value values[STATS_MAX_SLOTS][PLACES_COUNT];
};

/* The value of that metric in the slot of that number; NULL if it is new and there are CUSTOM_MAX.
 * Any thread may call this. */
stats_value *custom_find(struct custom_table *table, size_t slot,
                         const struct custom_metric *metric);

void custom_clear_gauges(struct custom_table *table, size_t slot);

/* Fills `metrics` so that those of one name stand together, and returns how many there are. */
size_t custom_list(const struct custom_table *table,
                   const struct custom_metric *metrics[PLACES_COUNT]);

/* Over the first `slots`. A gauge's sum is an int64_t. */
uint64_t custom_sum(const struct custom_table *table, const struct custom_metric *metric,
                    size_t slots);

/* The size of its name without the labels. */
size_t custom_name_size(const struct custom_metric *metric);

#endif
