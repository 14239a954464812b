/* The buckets of a struct stats_histogram. */
#include "server/base/clock.h"
#include "server/stats/value.h"

/* A decade's bounds have two digits: 11 to 30 in steps of 1, to 50 in steps of 2, and to 100 in
 * steps of 5. So no bucket is more than a tenth wide, and finding one needs no search. */
#define DECADE_BUCKETS 40
#define FIRST_BOUND_NS (10 * NS_PER_US)
#define LAST_BOUND_NS (100 * NS_PER_S)

static inline size_t bucket_of(uint64_t ns)
{
    if (ns <= FIRST_BOUND_NS)
        return 0;
    if (ns > LAST_BOUND_NS)
        return STATS_BUCKETS - 1;

    size_t first = 1;
    uint32_t digits = (uint32_t)((ns - 1) / NS_PER_US);
    for (; digits >= 100; digits /= 10)
        first += DECADE_BUCKETS;
    if (digits < 30)
        return first + digits - 10;
    return first + (digits < 50 ? 20 + (digits - 30) / 2 : 30 + (digits - 50) / 5);
}

void stats_observe(struct stats_histogram *histogram, uint64_t ns)
{
    stats_add(&histogram->buckets[bucket_of(ns)], 1);
    stats_add(&histogram->sum_ns, ns);
}

void stats_observe_shared(struct stats_histogram *histogram, uint64_t ns)
{
    atomic_fetch_add_explicit(&histogram->buckets[bucket_of(ns)], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum_ns, ns, memory_order_relaxed);
}

uint64_t stats_bucket_bound_ns(size_t bucket)
{
    if (bucket == STATS_BUCKETS - 1)
        return UINT64_MAX;

    uint64_t unit_ns = NS_PER_US;
    for (; bucket > DECADE_BUCKETS; bucket -= DECADE_BUCKETS)
        unit_ns *= 10;
    if (bucket <= 20)
        return (10 + bucket) * unit_ns;
    return (bucket <= 30 ? 30 + (bucket - 20) * 2 : 50 + (bucket - 30) * 5) * unit_ns;
}
