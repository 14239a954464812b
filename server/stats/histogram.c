/* The buckets of a struct stats_histogram. */
#include "server/stats/value.h"

/* clang-format off */
const uint8_t stats_decade_buckets[90] = {
     1,  2,  3,  4,  5,  6,  7,  8,  9, 10,
    11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
    21, 21, 22, 22, 23, 23, 24, 24, 25, 25,
    26, 26, 27, 27, 28, 28, 29, 29, 30, 30,
    31, 31, 31, 31, 31, 32, 32, 32, 32, 32,
    33, 33, 33, 33, 33, 34, 34, 34, 34, 34,
    35, 35, 35, 35, 35, 36, 36, 36, 36, 36,
    37, 37, 37, 37, 37, 38, 38, 38, 38, 38,
    39, 39, 39, 39, 39, 40, 40, 40, 40, 40,
};
/* clang-format on */

void stats_observe_shared(struct stats_histogram *histogram, uint64_t ns)
{
    atomic_fetch_add_explicit(&histogram->buckets[stats_bucket_of(ns)], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum_ns, ns, memory_order_relaxed);
}

uint64_t stats_bucket_bound_ns(size_t bucket)
{
    if (bucket == STATS_BUCKETS - 1)
        return UINT64_MAX;

    uint64_t unit_ns = NS_PER_US;
    for (; bucket > STATS_DECADE_BUCKETS; bucket -= STATS_DECADE_BUCKETS)
        unit_ns *= 10;
    if (bucket <= 20)
        return (10 + bucket) * unit_ns;
    return (bucket <= 30 ? 30 + (bucket - 20) * 2 : 50 + (bucket - 30) * 5) * unit_ns;
}
