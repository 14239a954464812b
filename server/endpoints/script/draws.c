#include "server/endpoints/script/draws.h"

#include <math.h>

#include "proto/grpc.h"
#include "proto/http_reply.h"
#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/config/units.h"
#include "server/endpoints/shared/random.h"

enum choices_flaw {
    CHOICES_VALID,
    CHOICES_MALFORMED,
    CHOICES_WEIGHTLESS,  /* every weight is 0 */
    CHOICES_LONE_WEIGHT, /* "503:30", which other tools read as 30% */
};

typedef bool choices_reader(struct span text, uint64_t *value);

bool choices_parse_weight(struct span text, double *weight)
{
    struct span whole = span_cut(&text, '.');
    uint64_t units = 0;
    uint64_t decimals = 0;

    if (whole.size + text.size == 0 || (whole.size > 0 && !span_to_number(whole, &units)) ||
        (text.size > 0 && !span_to_number(text, &decimals)))
        return false;

    *weight = (double)decimals;
    for (size_t i = 0; i < text.size; i++)
        *weight /= 10;
    *weight += (double)units;
    return true;
}

size_t choices_count(struct span text)
{
    size_t count = 1;

    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == ',';
    return count;
}

/* `choices->items` must have room for choices_count of them. */
static enum choices_flaw choices_parse(struct span text, choices_reader *read,
                                       struct choices *choices)
{
    bool has_weight = false;
    double total = 0;

    choices->count = 0;
    do {
        struct choice *choice = &choices->items[choices->count++];
        struct span rest = span_cut(&text, ',');
        struct span value = span_trim(span_cut(&rest, ':'));
        double weight = 1;

        has_weight = rest.data != NULL;
        if (!read(value, &choice->value) ||
            (has_weight && !choices_parse_weight(span_trim(rest), &weight)))
            return CHOICES_MALFORMED;
        choice->bound = total += weight;
    } while (text.data != NULL);

    if (total == 0)
        return CHOICES_WEIGHTLESS;
    for (size_t i = 0; i < choices->count; i++)
        choices->items[i].bound /= total;
    return choices->count == 1 && has_weight ? CHOICES_LONE_WEIGHT : CHOICES_VALID;
}

size_t choices_find(const struct choices *choices, double at)
{
    size_t low = 0;
    size_t high = choices->count - 1;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (choices->items[middle].bound > at)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* ---- Lengths of time ---- */

#define MAX_SIGMAS 9.0
#define MAX_PERCENTILES 16
#define BISECTIONS 40

#define FORMS \
    "a length of time, such as 20ms, 10ms..30ms, 20ms:90,200ms:10, exp:20ms or p50:20ms,p99:300ms"
#define PERCENTILES                                                                         \
    "2 to 16 rising percentiles between p0 and p100, with times above 0 that do not fall, " \
    "such as p50:20ms,p99:300ms"

static bool read_time(struct span text, uint64_t *ns)
{
    return units_parse_duration(span_trim(text), ns);
}

/* The point of the standard normal curve that has this fraction of it below. */
static double sigmas_of(double fraction)
{
    double low = -MAX_SIGMAS;
    double high = MAX_SIGMAS;

    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        if (erfc(-middle / M_SQRT2) / 2 < fraction)
            low = middle;
        else
            high = middle;
    }
    return high;
}

static bool read_percentile(struct span text, struct choice *point)
{
    struct span name = span_trim(span_cut(&text, ':'));
    double percent = 0;

    if (!span_take_prefix_nocase(&name, SPAN("p")) || !choices_parse_weight(name, &percent) ||
        percent <= 0 || percent >= 100)
        return false;
    point->bound = sigmas_of(percent / 100);
    return read_time(text, &point->value) && point->value > 0;
}

static const char *parse_percentiles(struct span text, struct choices *points)
{
    for (points->count = 0; text.data != NULL; points->count++) {
        struct choice *point = &points->items[points->count];

        if (points->count == MAX_PERCENTILES || !read_percentile(span_cut(&text, ','), point))
            return PERCENTILES;
        if (points->count > 0 &&
            (point->bound <= point[-1].bound || point->value < point[-1].value))
            return PERCENTILES;
    }
    return points->count >= 2 ? NULL : PERCENTILES;
}

static const char *parse_range(struct span text, const char *dots, struct latency *latency)
{
    if (!read_time(span_between(text.data, dots), &latency->ns) ||
        !read_time(span_between(dots + strlen(".."), text.data + text.size), &latency->most_ns))
        return FORMS;
    if (latency->ns > latency->most_ns)
        return "a range from the shorter time to the longer, each with its unit, such as "
               "10ms..30ms";
    return NULL;
}

static const char *parse_list(struct span text, struct latency *latency)
{
    switch (choices_parse(text, read_time, &latency->points)) {
    case CHOICES_MALFORMED:
        return FORMS;
    case CHOICES_WEIGHTLESS:
        return "a list with some weight above 0";
    case CHOICES_LONE_WEIGHT:
        return "more than one time if it has a weight, as weights are shares of their sum and not "
               "percentages: for 200ms 10% of the time, write 0:90,200ms:10";
    case CHOICES_VALID:
        break;
    }
    latency->kind = latency->points.count == 1 ? LATENCY_FIXED : LATENCY_WEIGHTED;
    latency->ns = latency->points.items[0].value;
    return NULL;
}

const char *latency_parse(struct span text, struct latency *latency)
{
    text = span_trim(text);
    if (text.size == 0)
        return FORMS;

    if (span_take_prefix_nocase(&text, SPAN("exp:"))) {
        latency->kind = LATENCY_EXPONENTIAL;
        return read_time(text, &latency->ns) ? NULL : FORMS;
    }
    if (span_starts_with_nocase(text, SPAN("p"))) {
        latency->kind = LATENCY_PERCENTILES;
        return parse_percentiles(text, &latency->points);
    }

    const char *dots = memmem(text.data, text.size, "..", strlen(".."));
    latency->kind = LATENCY_UNIFORM;
    return dots != NULL ? parse_range(text, dots, latency) : parse_list(text, latency);
}

/* Box and Muller's way. */
static double draw_normal(uint64_t seed)
{
    return sqrt(-2 * log1p(-random_fraction_of(seed))) * cos(2 * M_PI * random_fraction_of(~seed));
}

static double at_sigmas(const struct choices *points, double sigmas)
{
    size_t index = choices_find(points, sigmas);
    const struct choice *high = &points->items[MAX(index, 1)];
    const struct choice *low = high - 1;

    return (double)low->value * pow((double)high->value / (double)low->value,
                                    (sigmas - low->bound) / (high->bound - low->bound));
}

static uint64_t whole_us(double ns, uint64_t cap_ns)
{
    ns = round(ns / NS_PER_US) * NS_PER_US;
    return ns < (double)cap_ns ? (uint64_t)ns : cap_ns;
}

uint64_t latency_draw(const struct latency *latency, uint64_t seed, uint64_t cap_ns)
{
    uint64_t ns = latency->ns;

    switch (latency->kind) {
    case LATENCY_FIXED:
        break;
    case LATENCY_UNIFORM:
        ns += whole_us((double)(latency->most_ns - ns) * random_fraction_of(seed),
                       latency->most_ns - ns);
        break;
    case LATENCY_WEIGHTED:
        ns = choices_pick(&latency->points, random_fraction_of(seed));
        break;
    case LATENCY_EXPONENTIAL:
        ns = whole_us((double)ns * -log1p(-random_fraction_of(seed)), cap_ns);
        break;
    case LATENCY_PERCENTILES:
        ns = whole_us(at_sigmas(&latency->points, draw_normal(seed)), cap_ns);
        break;
    }
    return MIN(ns, cap_ns);
}

/* ---- Outcomes ---- */

#define OUTCOME_FORMS \
    "a code from 200 to 599, a fault such as reset, a gRPC code such as UNAVAILABLE, or "

static const char *const grpc_codes[] = {
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
};

/* As under /fault, from SCRIPT_OUTCOME_FAULT on. */
static const char *const faults[] = {"reset",    "close",        "hang",
                                     "truncate", "stream-reset", "goaway"};

bool script_outcome_parse(struct span text, uint64_t *outcome)
{
    if (span_to_number(text, outcome))
        return *outcome >= HTTP_STATUS_MIN && *outcome <= HTTP_STATUS_MAX;

    for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
        *outcome = SCRIPT_OUTCOME_FAULT + i;
        if (span_equals_nocase(text, span_of(faults[i])))
            return true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(grpc_codes); i++) {
        *outcome = SCRIPT_OUTCOME_GRPC + i;
        if (span_equals_nocase(text, span_of(grpc_codes[i])))
            return true;
    }
    *outcome = SCRIPT_OUTCOME_PASS;
    return span_equals_nocase(text, SPAN("pass"));
}

const char *script_outcome_parse_weighted(struct span text, struct choices *outcomes)
{
    switch (choices_parse(text, script_outcome_parse, outcomes)) {
    case CHOICES_MALFORMED:
        return OUTCOME_FORMS "a list such as 200:70,503:30";
    case CHOICES_WEIGHTLESS:
        return "a list with some weight above 0";
    case CHOICES_LONE_WEIGHT:
        return "more than one outcome if it has a weight, as weights are shares of their sum and "
               "not percentages: for 503 30% of the time, write 200:70,503:30";
    case CHOICES_VALID:
        break;
    }
    return NULL;
}

const char *script_outcome_parse_sequence(struct span text, struct choices *outcomes)
{
    if (span_contains(text, ':'))
        return "a list with no weights, such as 503,503,200";
    if (choices_parse(text, script_outcome_parse, outcomes) != CHOICES_VALID)
        return OUTCOME_FORMS "a list such as 503,reset,200";
    return NULL;
}

int script_outcome_status(uint64_t outcome)
{
    return outcome < SCRIPT_OUTCOME_GRPC ? (int)outcome
                                         : grpc_status_for(outcome - SCRIPT_OUTCOME_GRPC);
}
