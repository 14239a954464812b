/* One connection's events, timer and turns. */
#include <assert.h>

#include "server/base/clock.h"
#include "server/net/state.h"
#include "server/work/dispatch.h"

/* One fast peer gets this many reads and writes, and then the others have their turn. */
#define CALLS_PER_TURN 8

static bool is_paused(const struct connection *connection)
{
    return turns_is_paused(&connection->all->turns, &connection->turn);
}

static void expire(struct connection *connection)
{
    if (connection->deadline == DEADLINE_IO && deadline_extend_for_reader(connection))
        return;

    connection->overdue = false;
    connection->deadline = DEADLINE_NONE;
    if (connection->stage == STAGE_OPEN)
        connection->protocol->expire(connection);
    else if (connection->stage > STAGE_OPEN)
        ending_expire(connection);
    else
        close_now(connection, CLOSE_QUIET);
}

static void take_turn(struct turn *turn)
{
    struct connection *connection = CONTAINER_OF(turn, struct connection, turn);

    connection->calls_left = CALLS_PER_TURN;
    if (connection->stage < STAGE_OPEN)
        opening_advance(connection);
    if (connection->stage == STAGE_OPEN)
        connection->protocol->advance(connection);
    if (connection->stage == STAGE_LINGER || connection->stage == STAGE_DELIVER)
        ending_advance(connection);
    if (connection->overdue && connection->stage != STAGE_CLOSED && !is_paused(connection))
        expire(connection);
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct connection *connection = context;

    (void)fd;
    connection->socket.readable |= (what & (EV_READ | EV_CLOSED)) != 0;
    connection->socket.hung_up |= (what & EV_CLOSED) != 0;
    connection->submitted_brief = false;
    take_turn(&connection->turn);
    if (connection->stage == STAGE_CLOSED)
        return;
    if (!connection->has_had_event && !connection->submitted_brief)
        socket_acknowledge(&connection->socket);
    connection->has_had_event = true;
    resets_check(connection);
}

/* What the connection lacks may be waiting in its socket, as it is paused or the whole process
 * was, so it gets a turn first. */
static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct connection *connection = CONTAINER_OF(alarm, struct connection, alarm);

    if (connection->due_ns > now_ns) {
        alarm_set(alarm, connection->due_ns);
        return;
    }
    connection->due_ns = ALARM_NEVER;
    connection->overdue = true;
    if (is_paused(connection))
        return;
    if (socket_poll(&connection->socket) || connection_has_input(connection))
        take_turn(&connection->turn);
    else
        expire(connection);
}

void connection_start(struct connection *connection, struct transport_source *source)
{
    struct service *service = connection->all->service;

    connection->turn.run = take_turn;
    alarm_open(&connection->alarm, &service->alarms, on_alarm);
    event_assign(&connection->io, service->base, connection->socket.fd,
                 EV_READ | EV_CLOSED | EV_ET | EV_PERSIST, on_event, connection);
    if (event_add(&connection->io, NULL) != 0 ||
        (source != NULL && source->attach(source, &connection->socket, &service->budget) != 0)) {
        close_now(connection, CLOSE_NO_MEMORY);
        return;
    }
    connection_restart_deadline(connection, DEADLINE_FRESH);
    take_turn(&connection->turn);
}

void connection_resume(struct connection *connection)
{
    take_turn(&connection->turn);
}

void connection_defer(struct connection *connection)
{
    turns_defer(&connection->all->turns, &connection->turn);
}

void connection_switch(struct connection *connection, struct protocol *protocol,
                       struct span leftover)
{
    assert(connection_is_open(connection));
    connection->protocol = protocol;
    connection->memo = 0;
    connection_defer(connection);
    protocol->open(connection, leftover);
}

bool connection_should_move(struct connection *connection)
{
    struct connections *all = connection->all;

    if (balance_is_alone(&all->balance) || !connection->protocol->class.uses_pool)
        return false;

    size_t work = dispatch_outstanding(all->service->dispatcher);
    return work >= stats_get(&all->service->gauges->max_threads) &&
           balance_moves(&all->balance, connection->cohort, work, clock_now_ns());
}
