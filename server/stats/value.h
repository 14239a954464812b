/* What the shared tables are made of: numbers, and histograms of durations. Every access is
 * relaxed, as a reader wants only recent values. */
#ifndef SERVER_STATS_VALUE_H
#define SERVER_STATS_VALUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STATS_MAX_SLOTS 1024
#define STATS_ROUTE_SIZE 304

/* Up to 10 us, forty a decade from there to 100 s, and beyond. */
#define STATS_BUCKETS 282

typedef _Atomic uint64_t stats_value;

struct stats_histogram {
    stats_value buckets[STATS_BUCKETS];
    stats_value sum_ns;
};

static inline uint64_t stats_get(const stats_value *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

static inline void stats_set(stats_value *value, uint64_t number)
{
    atomic_store_explicit(value, number, memory_order_relaxed);
}

/* For a value with one writer, which needs no locked instruction. */
static inline void stats_add(stats_value *value, uint64_t number)
{
    stats_set(value, stats_get(value) + number);
}

/* One writer too. Called three times for every request. */
void stats_observe(struct stats_histogram *histogram, uint64_t ns);

/* The same for a histogram with several writers. */
void stats_observe_shared(struct stats_histogram *histogram, uint64_t ns);

/* The longest duration that a bucket counts; the last bucket's is UINT64_MAX. */
uint64_t stats_bucket_bound_ns(size_t bucket);

#endif
