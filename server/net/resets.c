/* Finding a reset that came with a request. libevent reports it as mere input, and a read shows it
 * only after the bytes before it. Asking the socket costs a system call, which a connection is
 * spared if it soon writes, as the write would fail. */
#include "server/base/clock.h"
#include "server/net/state.h"
#include "server/work/dispatch.h"

/* A connection that has not written is asked after one to two of these. */
#define ROUND_NS (10 * NS_PER_MS)

static void ask_later(struct connection *connection)
{
    struct resets *resets = &connection->all->resets;

    if (!connection->is_unasked)
        LIST_INSERT_HEAD(&resets->unasked[resets->round], connection, unasked_link);
    connection->is_unasked = true;
}

/* What came before the reset is still taken. An orphan sees the end of its input, and is then its
 * protocol's to close. */
static void ask(struct connection *connection)
{
    struct turns *turns = &connection->all->turns;
    struct socket *socket = &connection->socket;

    resets_forget(connection);
    if (!socket_has_failed(socket))
        return;
    if (connection_is_orphan(connection)) {
        (void)socket_poll(socket);
        turns_defer(turns, &connection->turn);
    } else if (socket_find_input(socket) || turns_is_deferred(turns, &connection->turn)) {
        ask_later(connection);
    } else {
        close_now(connection, CLOSE_BROKEN);
    }
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct resets *resets = CONTAINER_OF(alarm, struct resets, alarm);

    while (!LIST_EMPTY(&resets->unasked[!resets->round]))
        ask(LIST_FIRST(&resets->unasked[!resets->round]));
    if (!LIST_EMPTY(&resets->unasked[resets->round]))
        alarm_set(alarm, now_ns + ROUND_NS);
    resets->round = !resets->round;
}

void resets_init(struct connections *all)
{
    alarm_open(&all->resets.alarm, &all->service->alarms, on_alarm);
}

void resets_check(struct connection *connection)
{
    if (connection->submitted_brief && !dispatch_is_saturated(connection->all->service->dispatcher))
        ask_later(connection);
    else
        ask(connection);
}

void resets_end_pass(struct connections *all)
{
    struct resets *resets = &all->resets;

    if (!LIST_EMPTY(&resets->unasked[resets->round]) && !alarm_is_set(&resets->alarm))
        alarm_set(&resets->alarm, clock_now_ns() + ROUND_NS);
}
