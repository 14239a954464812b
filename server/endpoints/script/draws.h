/* What a script draws afresh for each request, a length of time and an outcome, and the text that
 * describes them. Nothing here knows of a request. */
#ifndef SERVER_ENDPOINTS_SCRIPT_DRAWS_H
#define SERVER_ENDPOINTS_SCRIPT_DRAWS_H

#include "proto/span.h"

/* ---- Lists to draw from by weight, such as "200:70,503:30". A weight may have decimals, and
 * defaults to 1. ---- */

struct choice {
    uint64_t value;
    double bound; /* its weight and those before it, as a fraction of them all */
};

struct choices {
    struct choice *items;
    size_t count;
};

/* How many items the text has. */
size_t choices_count(struct span text);

/* The index of the first item whose bound is above `at`, or else of the last. */
size_t choices_find(const struct choices *choices, double at);

/* `fraction` is at least 0, and less than 1. */
static inline uint64_t choices_pick(const struct choices *choices, double fraction)
{
    return choices->items[choices_find(choices, fraction)].value;
}

/* "70", "0.7" or ".7". */
bool choices_parse_weight(struct span text, double *weight);

/* ---- A length of time ---- */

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

/* ---- How a request ends: with an HTTP status, a gRPC code or a fault ---- */

/* An outcome is a number, so that it can be a choice: an HTTP status, or one of these. */
enum {
    SCRIPT_OUTCOME_GRPC = 1000, /* plus the code */

    SCRIPT_OUTCOME_FAULT = 2000,
    SCRIPT_OUTCOME_RESET = SCRIPT_OUTCOME_FAULT,
    SCRIPT_OUTCOME_CLOSE,
    SCRIPT_OUTCOME_HANG,
    SCRIPT_OUTCOME_TRUNCATE,
    SCRIPT_OUTCOME_STREAM_RESET,
    SCRIPT_OUTCOME_GOAWAY,

    SCRIPT_OUTCOME_PASS, /* the request goes on to the next route */
};

bool script_outcome_parse(struct span text, uint64_t *outcome);

/* These take room for choices_count(text) items. They return NULL, or what the text must be. */
const char *script_outcome_parse_weighted(struct span text, struct choices *outcomes);
const char *script_outcome_parse_sequence(struct span text, struct choices *outcomes);

/* Whether the script makes a reply for it, as it does not for a fault or a pass. */
static inline bool script_outcome_is_reply(uint64_t outcome)
{
    return outcome < SCRIPT_OUTCOME_FAULT;
}

/* For one that is a reply. A gRPC code gives the status that stands for it in plain HTTP. */
int script_outcome_status(uint64_t outcome);

#endif
