/* A length of time that is drawn afresh for each request. */
#ifndef SERVER_ENDPOINTS_LATENCY_H
#define SERVER_ENDPOINTS_LATENCY_H

#include "server/endpoints/choices.h"

enum latency_kind {
    LATENCY_FIXED,       /* 20ms */
    LATENCY_UNIFORM,     /* 10ms..30ms */
    LATENCY_WEIGHTED,    /* 20ms:90,200ms:10 */
    LATENCY_EXPONENTIAL, /* exp:20ms */
    LATENCY_PERCENTILES, /* p50:20ms,p99:300ms; log-normal from each to the next, and beyond */
};

struct latency {
    enum latency_kind kind;
    uint64_t ns;           /* the fixed time, the least of a range, or the mean */
    uint64_t most_ns;      /* of a range */
    struct choices points; /* a percentile's bound is its distance from the median, in sigmas */
};

/* `latency->points.items` must have room for choices_count(text). Returns NULL, or what the text
 * must be, as in "duration must be ...". */
const char *latency_parse(struct span text, struct latency *latency);

/* The time that `seed` stands for, at most `cap_ns`. Times from a curve are whole microseconds. */
uint64_t latency_draw(const struct latency *latency, uint64_t seed, uint64_t cap_ns);

#endif
