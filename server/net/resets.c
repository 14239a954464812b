/* Finding a reset that came with a request. libevent reports it as mere input, and a read shows it
 * only after the bytes before it. Asking the socket costs a system call, which a connection is
 * spared if it soon writes, as the write would fail. */
#include "server/base/clock.h"
#include "server/net/state.h"
#include "server/work/dispatch.h"

/* A connection that has not written is asked after one to two of these. */
#define ROUND_NS (10 * NS_PER_MS)

/* A request that came just before the reset has an event on its way, which asks again. */
static void ask(struct connection *connection)
{
    resets_forget(connection);
    if (socket_has_failed(&connection->socket) && !socket_find_input(&connection->socket))
        close_now(connection, CLOSE_BROKEN);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct resets *resets = CONTAINER_OF(alarm, struct resets, alarm);

    if (!LIST_EMPTY(&resets->unasked[resets->round]))
        alarm_set(alarm, now_ns + ROUND_NS);
    resets->round = !resets->round;
    while (!LIST_EMPTY(&resets->unasked[resets->round]))
        ask(LIST_FIRST(&resets->unasked[resets->round]));
}

void resets_init(struct connections *all)
{
    alarm_open(&all->resets.alarm, &all->service->alarms, on_alarm);
}

/* One whose turn is deferred may have a request still to take, and so is not asked yet either. */
static bool can_wait(const struct connection *connection)
{
    const struct connections *all = connection->all;

    return (connection->submitted_brief && !dispatch_is_saturated(all->service->dispatcher)) ||
           turns_is_deferred(&all->turns, &connection->turn);
}

void resets_check(struct connection *connection)
{
    struct connections *all = connection->all;

    if (!can_wait(connection)) {
        ask(connection);
    } else if (!connection->is_unasked) {
        connection->is_unasked = true;
        LIST_INSERT_HEAD(&all->resets.unasked[all->resets.round], connection, unasked_link);
    }
}

void resets_end_pass(struct connections *all)
{
    struct resets *resets = &all->resets;

    if (!LIST_EMPTY(&resets->unasked[resets->round]) && !alarm_is_set(&resets->alarm))
        alarm_set(&resets->alarm, clock_now_ns() + ROUND_NS);
}
