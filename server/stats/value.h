/* What the shared tables are made of: numbers, and histograms of durations. Every access is
 * relaxed, as a reader wants only recent values. */
#ifndef SERVER_STATS_VALUE_H
#define SERVER_STATS_VALUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "server/base/clock.h"

#define STATS_MAX_SLOTS 1024
#define STATS_ROUTE_SIZE 304

/* Up to 10 us, forty a decade from there to 100 s, and beyond. */
#define STATS_BUCKETS 282
#define STATS_DECADE_BUCKETS 40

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

/* A decade's bounds have two digits: 11 to 30 in steps of 1, to 50 in steps of 2, and to 100 in
 * steps of 5, so no bucket is more than a tenth wide. This has the buckets of 10 to 99. */
extern const uint8_t stats_decade_buckets[90];

static inline size_t stats_bucket_of(uint64_t ns)
{
    if (ns <= 10 * NS_PER_US)
        return 0;
    if (ns > 100 * NS_PER_S)
        return STATS_BUCKETS - 1;

    size_t first = 0;
    uint64_t top_ns = 100 * NS_PER_US;
    for (; ns > top_ns; top_ns *= 10)
        first += STATS_DECADE_BUCKETS;
    return first + stats_decade_buckets[(ns * 100 - 1) / top_ns - 10];
}

/* One writer too. Called three times for every request. */
static inline void stats_observe(struct stats_histogram *histogram, uint64_t ns)
{
    stats_add(&histogram->buckets[stats_bucket_of(ns)], 1);
    stats_add(&histogram->sum_ns, ns);
}

/* The same for a histogram with several writers. */
void stats_observe_shared(struct stats_histogram *histogram, uint64_t ns);

/* The longest duration that a bucket counts; the last bucket's is UINT64_MAX. */
uint64_t stats_bucket_bound_ns(size_t bucket);

#endif
