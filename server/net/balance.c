#include "server/net/balance.h"

#include "server/base/clock.h"

/* Among equally loaded workers, one may take this many connections more than another. */
#define TURNS_SLACK 8

/* A worker that fell behind makes up at most this many. */
#define TURNS_MEMORY 32

/* A worker that takes nothing for this long is passed over, until it next looks at a listener. */
#define PATIENCE_NS (20 * NS_PER_MS)

/* Open connections decide. Short ones leave no trace in that number, so the count of turns is the
 * second key. The worker that is lowest in both never gives way, so someone always accepts. */
static bool is_ahead(const struct stats_gauges *own, const struct stats_gauges *other)
{
    uint64_t mine = stats_get(&own->connections);
    uint64_t theirs = stats_get(&other->connections);

    return mine > theirs + theirs / 8 + 1 ||
           (mine >= theirs &&
            stats_get(&own->accept_turns) > stats_get(&other->accept_turns) + TURNS_SLACK);
}

bool balance_gives_way(struct balance *balance)
{
    size_t count = stats_slot_count(balance->stats);

    for (size_t i = 0; i < count; i++) {
        struct stats_gauges *other = &stats_slot_at(balance->stats, i)->gauges;
        if (other == balance->own || !stats_get(&other->accepting) ||
            !is_ahead(balance->own, other))
            continue;
        if (other != balance->favourite)
            balance->since_ns = 0;
        balance->favourite = other;
        return true;
    }
    return false;
}

void balance_note_unclaimed(struct balance *balance)
{
    if (balance->favourite == NULL)
        return;

    uint64_t turns = stats_get(&balance->favourite->accept_turns);
    uint64_t now = clock_now_ns();

    if (balance->since_ns == 0 || turns != balance->favourite_turns) {
        balance->favourite_turns = turns;
        balance->since_ns = now;
    } else if (now - balance->since_ns >= PATIENCE_NS) {
        stats_set(&balance->favourite->accepting, false);
        balance->favourite = NULL;
    }
}

void balance_note_accepted(struct balance *balance)
{
    size_t count = stats_slot_count(balance->stats);
    uint64_t turns = stats_get(&balance->own->accept_turns);

    for (size_t i = 0; i < count; i++) {
        uint64_t theirs = stats_get(&stats_slot_at(balance->stats, i)->gauges.accept_turns);
        if (theirs > turns + TURNS_MEMORY)
            turns = theirs - TURNS_MEMORY;
    }
    stats_set(&balance->own->accept_turns, turns + 1);
}
