/* How many requests each stub has taken, in all the workers. Any thread may call these.
 *
 * A stub's `order` is the same in every worker, so it chooses the tally. The folder's stubs have
 * one half of the tallies, and those that calls add go round the other. A tally has the number of
 * the lap above its count, so that a stub starts from 0 where an old one has counted. All accesses
 * are relaxed: a tally guards no other memory. */
#ifndef SERVER_STUBS_HITS_H
#define SERVER_STUBS_HITS_H

#include <stdatomic.h>

#include "server/config/edits.h"
#include "server/route/sequences.h"
#include "server/stubs/mapping.h"

#define HITS_LAP (SEQUENCES_TALLIES / 2)
#define HITS_COUNT_BITS 44

static inline _Atomic uint64_t *hits_tally(struct sequences *sequences, const struct stub *stub)
{
    return sequences_tallies(sequences) + (stub->order < EDITS_FIRST_SERIAL ? 0 : HITS_LAP) +
           stub->order % HITS_LAP;
}

static inline uint64_t hits_none(const struct stub *stub)
{
    return stub->order / HITS_LAP << HITS_COUNT_BITS;
}

static inline uint64_t hits_in(uint64_t tally, const struct stub *stub)
{
    uint64_t count = tally ^ hits_none(stub);

    return count >> HITS_COUNT_BITS == 0 ? count : 0;
}

static inline uint64_t hits_of(struct sequences *sequences, const struct stub *stub)
{
    return hits_in(atomic_load_explicit(hits_tally(sequences, stub), memory_order_relaxed), stub);
}

static inline void hits_add(struct sequences *sequences, const struct stub *stub)
{
    _Atomic uint64_t *tally = hits_tally(sequences, stub);
    uint64_t seen = atomic_load_explicit(tally, memory_order_relaxed);

    while (!atomic_compare_exchange_weak_explicit(tally, &seen,
                                                  hits_none(stub) + hits_in(seen, stub) + 1,
                                                  memory_order_relaxed, memory_order_relaxed))
        continue;
}

static inline void hits_forget(struct sequences *sequences, const struct stub *stub)
{
    atomic_store_explicit(hits_tally(sequences, stub), hits_none(stub), memory_order_relaxed);
}

#endif
