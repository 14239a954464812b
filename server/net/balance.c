#include "server/net/balance.h"

#include "server/base/macros.h"

/* How long a worker waits for another to take a connection, and between moves. */
#define SHORT_NS (20 * NS_PER_MS)

/* Loads that differ by less than this part are equal, so that a crowd gets in by groups. */
#define SLACK 8

/* What a new request would meet. */
enum level {
    LEVEL_THREAD,
    LEVEL_QUEUE,
    LEVEL_PROMISED, /* room only if a newcomer stays silent */
    LEVEL_FULL,
};

struct load {
    const struct stats_gauges *gauges;
    uint64_t items;
    enum level level;
};

static struct load load_with(const struct stats_gauges *gauges, uint64_t work, bool has_newcomers)
{
    uint64_t threads = stats_get(&gauges->max_threads);
    uint64_t learned = stats_get(&gauges->learned_bound);
    uint64_t bound = learned != 0 ? learned : threads + stats_get(&gauges->max_queue);
    uint64_t items = work + (has_newcomers ? stats_get(&gauges->newcomers) : 0);

    if (items >= bound)
        return (struct load){gauges, items, work >= bound ? LEVEL_FULL : LEVEL_PROMISED};
    return (struct load){gauges, items, items >= threads ? LEVEL_QUEUE : LEVEL_THREAD};
}

/* An item counts as finished before its reply is sent, so a client that comes straight back finds
 * its place free. */
static struct load load_of(const struct stats_gauges *other, bool has_newcomers)
{
    uint64_t submitted = stats_get(&other->submitted);
    uint64_t finished = stats_get(&other->finished);

    return load_with(other, submitted - MIN(submitted, finished), has_newcomers);
}

/* The worker that is lowest in this order never gives way, so someone always accepts. */
static bool is_busier(struct load mine, struct load theirs, bool by_level)
{
    uint64_t lasting = stats_get(&mine.gauges->lasting);
    uint64_t their_lasting = stats_get(&theirs.gauges->lasting);

    if (mine.level != theirs.level || by_level)
        return mine.level > theirs.level;
    if (mine.items != theirs.items)
        return mine.items > theirs.items + theirs.items / SLACK;
    if (lasting != their_lasting)
        return lasting > their_lasting + their_lasting / SLACK;
    return stats_get(&mine.gauges->took_ns) > stats_get(&theirs.gauges->took_ns);
}

static uint64_t wait_ns(struct load mine)
{
    return mine.level > LEVEL_QUEUE ? BALANCE_LONG_NS : SHORT_NS;
}

static struct stats_gauges *find_less_busy(const struct balance *balance, struct load mine,
                                           bool has_datagrams)
{
    for (size_t i = 0; i < stats_slot_count(balance->stats); i++) {
        struct stats_gauges *other = &stats_slot_at(balance->stats, i)->gauges;
        bool takes = has_datagrams ? !stats_get(&other->retiring) : stats_get(&other->accepting);

        if (other != balance->own && takes && stats_get(&other->passed_over_ns) < wait_ns(mine) &&
            is_busier(mine, load_of(other, !has_datagrams), has_datagrams))
            return other;
    }
    return NULL;
}

void balance_set_accepting(struct balance *balance, bool accepting)
{
    stats_set(&balance->own->accepting, accepting);
    stats_set(&balance->own->passed_over_ns, 0);
}

void balance_note_taken(struct balance *balance, struct balance_socket *socket)
{
    socket->unclaimed_ns = 0;
    stats_set(&balance->own->took_ns, clock_now_ns());
    stats_set(&balance->own->passed_over_ns, 0);
}

bool balance_gives_way(const struct balance *balance, const struct balance_socket *socket,
                       uint64_t work)
{
    return !balance_is_alone(balance) &&
           find_less_busy(balance, load_with(balance->own, work, !socket->has_datagrams),
                          socket->has_datagrams) != NULL;
}

void balance_note_unclaimed(struct balance *balance, struct balance_socket *socket,
                            bool is_unclaimed, uint64_t work, uint64_t now_ns)
{
    if (!is_unclaimed || socket->unclaimed_ns == 0) {
        socket->unclaimed_ns = is_unclaimed ? now_ns : 0;
        return;
    }

    struct load mine = load_with(balance->own, work, !socket->has_datagrams);
    struct stats_gauges *other = find_less_busy(balance, mine, socket->has_datagrams);
    if (other != NULL &&
        now_ns >= MAX(socket->unclaimed_ns, stats_get(&other->took_ns)) + wait_ns(mine))
        stats_set(&other->passed_over_ns, wait_ns(mine));
}

/* A worker at which a request has just had to wait may only be between two batches. */
bool balance_moves(struct balance *balance, bool evens_lasting, uint64_t now_ns)
{
    stats_set(&balance->own->queued_ns, now_ns);
    if (now_ns < balance->moved_ns + SHORT_NS)
        return false;

    for (size_t i = 0; i < stats_slot_count(balance->stats); i++) {
        const struct stats_gauges *other = &stats_slot_at(balance->stats, i)->gauges;

        if (stats_get(&other->accepting) && now_ns >= stats_get(&other->queued_ns) + SHORT_NS &&
            load_of(other, true).level == LEVEL_THREAD &&
            (!evens_lasting ||
             stats_get(&other->lasting) + 1 < stats_get(&balance->own->lasting))) {
            balance->moved_ns = now_ns;
            return true;
        }
    }
    return false;
}
