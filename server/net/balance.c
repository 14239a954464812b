#include "server/net/balance.h"

#include "server/base/clock.h"
#include "server/base/macros.h"

#define COHORT_NS (200 * NS_PER_MS)

/* Among workers of one level, one may be this many items or connections ahead of another. */
#define SLACK 8

/* A worker that fell behind makes up at most this many turns. */
#define TURNS_MEMORY 32

/* A worker that takes nothing for this long is passed over. One that is full waits longer for it,
 * as it could only refuse. */
#define PATIENCE_NS (20 * NS_PER_MS)
#define FULL_PATIENCE_NS (250 * NS_PER_MS)

/* Clients move once the same worker has been seen idling so many times, so far apart. */
#define SIGHTINGS 3
#define LOOK_NS (10 * NS_PER_MS)
#define MAX_MOVES 32

/* A worker that finishes more items than this between two looks may only be between batches. */
#define FEW_ITEMS 64

/* A connection stays for about half a second, or one that alone fills a pool would never rest. */
#define SETTLING_COHORTS 3

/* What a new request would meet. */
enum level {
    LEVEL_THREAD,
    LEVEL_QUEUE,
    LEVEL_PROMISED, /* room only if a newcomer stays silent */
    LEVEL_FULL,
};

struct load {
    uint64_t items; /* with newcomers */
    enum level level;
};

static uint32_t cohort_at(uint64_t now_ns)
{
    return (uint32_t)(now_ns / COHORT_NS);
}

static uint64_t patience_at(enum level level)
{
    return level > LEVEL_QUEUE ? FULL_PATIENCE_NS : PATIENCE_NS;
}

static struct load load_with(const struct stats_gauges *gauges, uint64_t work, uint64_t now_ns)
{
    uint64_t threads = stats_get(&gauges->max_threads);
    uint64_t capacity = threads + stats_get(&gauges->max_queue);
    bool is_recent = now_ns < stats_get(&gauges->newcomers_until_ns);
    uint64_t items = work + (is_recent ? stats_get(&gauges->newcomers) : 0);

    if (items >= capacity)
        return (struct load){items, work >= capacity ? LEVEL_FULL : LEVEL_PROMISED};
    return (struct load){items, items >= threads ? LEVEL_QUEUE : LEVEL_THREAD};
}

/* An item counts as finished before its reply is sent, so a client that comes straight back finds
 * its place free. It can even finish before it counts as submitted. */
static struct load load_of(const struct stats_gauges *other, uint64_t now_ns)
{
    uint64_t submitted = stats_get(&other->submitted);
    uint64_t finished = stats_get(&other->finished);

    return load_with(other, submitted - MIN(submitted, finished), now_ns);
}

/* NULL if that slot is this worker's, or takes no connections. */
static struct stats_gauges *other_at(const struct balance *balance, size_t index)
{
    struct stats_gauges *other = &stats_slot_at(balance->stats, index)->gauges;

    return other != balance->own && stats_get(&other->accepting) ? other : NULL;
}

void balance_set_accepting(struct balance *balance, bool accepting)
{
    stats_set(&balance->own->accepting, accepting);
    stats_set(&balance->own->passed_over_ns, 0);
}

static void publish_newcomers(struct balance *balance)
{
    stats_set(&balance->own->newcomers, balance->newcomers[0] + balance->newcomers[1]);
}

static void count_turn(struct balance *balance)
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

uint32_t balance_add_newcomer(struct balance *balance, uint64_t now_ns)
{
    uint32_t cohort = cohort_at(now_ns);

    if (cohort != balance->cohort) {
        balance->newcomers[1] = cohort == balance->cohort + 1 ? balance->newcomers[0] : 0;
        balance->newcomers[0] = 0;
        balance->cohort = cohort;
    }
    balance->newcomers[0]++;
    publish_newcomers(balance);
    stats_set(&balance->own->newcomers_until_ns, now_ns - now_ns % COHORT_NS + 2 * COHORT_NS);
    count_turn(balance);
    balance->favourite.gauges = NULL;
    return cohort;
}

void balance_remove_newcomer(struct balance *balance, uint32_t cohort)
{
    uint32_t age = balance->cohort - cohort;

    if (age < 2) {
        balance->newcomers[age]--;
        publish_newcomers(balance);
    }
}

/* Quick requests leave no trace in the load, so the count of turns is the last key. The worker that
 * is lowest in all three never gives way, so someone always accepts. */
static bool is_ahead(struct load mine, struct load theirs, uint64_t turns, uint64_t their_turns)
{
    if (mine.level != theirs.level)
        return mine.level > theirs.level;
    return mine.items > theirs.items + theirs.items / 8 + SLACK ||
           (mine.items >= theirs.items && turns > their_turns + SLACK);
}

bool balance_gives_way(struct balance *balance, uint64_t work, uint64_t now_ns)
{
    struct load mine = load_with(balance->own, work, now_ns);
    uint64_t turns = stats_get(&balance->own->accept_turns);
    uint64_t patience_ns = patience_at(mine.level);
    size_t count = stats_slot_count(balance->stats);

    for (size_t i = 0; i < count; i++) {
        struct stats_gauges *other = other_at(balance, i);
        if (other == NULL || stats_get(&other->passed_over_ns) >= patience_ns ||
            !is_ahead(mine, load_of(other, now_ns), turns, stats_get(&other->accept_turns)))
            continue;
        if (other != balance->favourite.gauges)
            balance->favourite = (struct favourite){.gauges = other};
        balance->favourite.patience_ns = patience_ns;
        return true;
    }
    return false;
}

/* The serving worker at the lowest level, if that is below `level`. Newcomers do not count. */
static struct stats_gauges *find_roomier(const struct balance *balance, enum level level)
{
    struct stats_gauges *roomier = NULL;

    for (size_t i = 0; i < stats_slot_count(balance->stats) && level > LEVEL_THREAD; i++) {
        struct stats_gauges *other = &stats_slot_at(balance->stats, i)->gauges;
        enum level theirs = load_of(other, UINT64_MAX).level;

        if (other != balance->own && !stats_get(&other->retiring) && theirs < level) {
            roomier = other;
            level = theirs;
        }
    }
    return roomier;
}

bool balance_leaves_input(struct balance *balance, struct favourite *favourite, uint64_t work,
                          uint64_t now_ns)
{
    enum level level = load_with(balance->own, work, UINT64_MAX).level;
    struct stats_gauges *other = find_roomier(balance, level);
    uint64_t turns = other != NULL ? stats_get(&other->submitted) : 0;

    if (other != favourite->gauges || turns != favourite->turns)
        *favourite = (struct favourite){.gauges = other, .turns = turns, .since_ns = now_ns};
    favourite->patience_ns = patience_at(level);
    return other != NULL && now_ns - favourite->since_ns < favourite->patience_ns;
}

void balance_note_backlog(struct balance *balance, bool is_unclaimed, uint64_t now_ns)
{
    struct favourite *favourite = &balance->favourite;

    if (!is_unclaimed)
        favourite->gauges = NULL;
    if (favourite->gauges == NULL)
        return;

    uint64_t turns = stats_get(&favourite->gauges->accept_turns);
    if (favourite->since_ns == 0 || turns != favourite->turns) {
        favourite->turns = turns;
        favourite->since_ns = now_ns;
    } else if (now_ns - favourite->since_ns >= favourite->patience_ns) {
        stats_set(&favourite->gauges->passed_over_ns, favourite->patience_ns);
        favourite->gauges = NULL;
    }
}

/* Prefers the last one, and then one that is known to be awake. */
static struct stats_gauges *find_idler(const struct balance *balance, struct load mine,
                                       uint64_t now_ns)
{
    size_t count = stats_slot_count(balance->stats);
    struct stats_gauges *found = NULL;

    for (size_t i = 0; i < count; i++) {
        struct stats_gauges *other = other_at(balance, i);
        if (other == NULL || load_of(other, now_ns).level >= MIN(mine.level, LEVEL_PROMISED))
            continue;
        if (other == balance->idler.gauges)
            return other;
        if (found == NULL || stats_get(&other->passed_over_ns) == 0)
            found = other;
    }
    return found;
}

/* A part of the difference, as other workers send clients too. One that was passed over may still
 * be away, and a single client will find out. */
static uint64_t moves_to(const struct stats_gauges *other, struct load mine, uint64_t now_ns)
{
    uint64_t theirs = load_of(other, now_ns).items;

    if (stats_get(&other->passed_over_ns) != 0 || theirs >= mine.items)
        return 1;
    return MIN((mine.items - theirs) / 8 + 1, MAX_MOVES);
}

static void look_for_idler(struct balance *balance, struct load mine, uint64_t now_ns)
{
    const struct idler last = balance->idler;
    struct idler *idler = &balance->idler;

    *idler = (struct idler){.gauges = find_idler(balance, mine, now_ns), .seen_ns = now_ns};
    if (idler->gauges == NULL)
        return;
    idler->finished = stats_get(&idler->gauges->finished);
    idler->own_finished = stats_get(&balance->own->finished);

    uint64_t few = (idler->own_finished - last.own_finished) / 2 + FEW_ITEMS;
    bool still_idles = idler->gauges == last.gauges && idler->finished - last.finished <= few;
    idler->sightings = still_idles ? last.sightings + 1 : 1;
    if (idler->sightings == SIGHTINGS) {
        idler->sightings = 0;
        idler->moves = moves_to(idler->gauges, mine, now_ns);
    }
}

bool balance_moves(struct balance *balance, uint32_t cohort, uint64_t work, uint64_t now_ns)
{
    if (cohort_at(now_ns) - cohort < SETTLING_COHORTS)
        return false;
    if (now_ns - balance->idler.seen_ns >= LOOK_NS)
        look_for_idler(balance, load_with(balance->own, work, now_ns), now_ns);
    if (balance->idler.moves == 0)
        return false;
    balance->idler.moves--;
    return true;
}
