/* Lists to draw from by weight, such as "200:70,503:30". A weight may have decimals, and defaults
 * to 1. */
#ifndef SERVER_ENDPOINTS_CHOICES_H
#define SERVER_ENDPOINTS_CHOICES_H

#include "proto/span.h"

struct choice {
    uint64_t value;
    double bound; /* its weight and those before it, as a share of them all */
};

struct choices {
    struct choice *items;
    size_t count;
};

enum choices_flaw {
    CHOICES_VALID,
    CHOICES_MALFORMED,
    CHOICES_WEIGHTLESS,  /* every weight is 0 */
    CHOICES_LONE_WEIGHT, /* "503:30", which other tools read as 30% */
};

typedef bool choices_reader(struct span text, uint64_t *value);

/* How many items the text has. */
size_t choices_count(struct span text);

/* `choices->items` must have room for that many. */
enum choices_flaw choices_parse(struct span text, choices_reader *read, struct choices *choices);

/* The index of the first item whose bound is above `at`, or else of the last. */
size_t choices_find(const struct choices *choices, double at);

/* `fraction` is at least 0, and less than 1. */
static inline uint64_t choices_pick(const struct choices *choices, double fraction)
{
    return choices->items[choices_find(choices, fraction)].value;
}

/* "70", "0.7" or ".7". */
bool choices_parse_weight(struct span text, double *weight);

#endif
