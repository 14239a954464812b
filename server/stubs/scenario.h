/* The state of each scenario, which all the workers share as they do a sequence. A state is known
 * by a hash of its name. Any thread may call these. */
#ifndef SERVER_STUBS_SCENARIO_H
#define SERVER_STUBS_SCENARIO_H

#include "server/endpoints/shared/random.h"
#include "server/route/sequences.h"

#define SCENARIO_FIRST_NAME "Started"
#define SCENARIO_FIRST 0

static inline uint64_t scenario_state_named(struct span name)
{
    return span_equals(name, SPAN(SCENARIO_FIRST_NAME)) ? SCENARIO_FIRST
                                                        : random_hash_with(1, name) | 1;
}

static inline uint64_t scenario_key(struct span scenario)
{
    return random_hash_with(0, scenario);
}

static inline uint64_t scenario_state(struct sequences *sequences, uint64_t key)
{
    return sequences_exchange(sequences, SEQUENCE_OF_SCENARIO, key, SCENARIO_FIRST, SCENARIO_FIRST);
}

/* False, and nothing changes, unless it is in the state `from`. */
static inline bool scenario_move(struct sequences *sequences, uint64_t key, uint64_t from,
                                 uint64_t to)
{
    return sequences_exchange(sequences, SEQUENCE_OF_SCENARIO, key, from, to) == from;
}

static inline void scenario_set(struct sequences *sequences, uint64_t key, uint64_t state)
{
    while (!scenario_move(sequences, key, scenario_state(sequences, key), state))
        continue;
}

#endif
