/* The parts of a script stay within the room that they were given, a draw stays within its cap and
 * its list, and what has no weight is never drawn. */
#include <stdlib.h>

#include "proto/http_reply.h"
#include "server/endpoints/script/draws.h"
#include "server/endpoints/shared/random.h"
#include "tests/fuzz/fuzz.h"

#define DRAWS 8

static void check_latency(struct span input, struct choice *room)
{
    struct latency latency = {.points.items = room};
    if (latency_parse(input, &latency) != NULL)
        return;

    for (int i = 0; i < DRAWS; i++) {
        uint64_t seed = fuzz_draw(SIZE_MAX);
        uint64_t cap_ns = fuzz_draw(1000000000) / 1000 * 1000;
        uint64_t ns = latency_draw(&latency, seed, INT64_MAX);

        assert(ns <= INT64_MAX);
        assert(latency_draw(&latency, seed, cap_ns) == (ns < cap_ns ? ns : cap_ns));
        assert(latency.kind != LATENCY_UNIFORM || (ns >= latency.ns && ns <= latency.most_ns));
    }
}

static void check_outcomes(const struct choices *outcomes)
{
    assert(outcomes->items[outcomes->count - 1].bound == 1);
    for (int i = 0; i < DRAWS; i++) {
        size_t index = choices_find(outcomes, i == 0 ? 0 : random_fraction_of(fuzz_draw(SIZE_MAX)));
        const struct choice *drawn = &outcomes->items[index];

        assert(drawn->bound > (index > 0 ? drawn[-1].bound : 0));
        assert(drawn->value >= SCRIPT_OUTCOME_FAULT ||
               (script_outcome_status(drawn->value) >= HTTP_STATUS_MIN &&
                script_outcome_status(drawn->value) <= HTTP_STATUS_MAX));
    }
}

void fuzz_one(struct span input)
{
    struct choices outcomes = {.items = calloc(choices_count(input), sizeof(struct choice))};

    assert(outcomes.items != NULL);
    check_latency(input, outcomes.items);
    if (script_outcome_parse_weighted(input, &outcomes) == NULL)
        check_outcomes(&outcomes);
    if (script_outcome_parse_sequence(input, &outcomes) == NULL)
        assert(outcomes.count == choices_count(input));
    free(outcomes.items);
}
