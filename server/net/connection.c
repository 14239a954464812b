/* A connection's start, its events and its turns; and what concerns all of them. */
#include <assert.h>
#include <unistd.h>

#include "server/net/private.h"
#include "server/work/dispatch.h"

/* One fast client gets this many reads and writes, and then the others have their turn. */
#define CALLS_PER_TURN 8

/* ---- Turns ---- */

static bool is_paused(const struct connection *connection)
{
    return turns_is_paused(&connection->all->turns, &connection->turn);
}

/* libevent reports a reset as mere input, and a read shows it only after the bytes before it. So
 * after an event the kernel is asked, unless a write has told since, or is about to. */
static void look_after_client(struct connection *connection)
{
    const struct protocol *protocol = connection->protocol;

    if (connection->is_unasked && !connection->expects_write)
        io_ask(connection);
    if (connection_is_gone(connection) &&
        !turns_is_deferred(&connection->all->turns, &connection->turn) &&
        (protocol->outlasts_client == NULL || !protocol->outlasts_client(connection)))
        ending_close_now(connection, CLOSE_BROKEN);
}

static void run_protocol(struct connection *connection)
{
    enum progress progress = PROGRESS_MOVED;

    connection->expects_write = false;
    while (progress == PROGRESS_MOVED)
        progress = connection->protocol->advance(connection);
    if (progress == PROGRESS_CLOSED)
        return;

    enum deadline deadline = connection->protocol->rest(connection);
    if (deadline == DEADLINE_NONE)
        connection_note_progress(connection);
    else if (!connection->is_flushing && deadline != connection->deadline)
        deadline_change(connection, deadline);
    if (connection->is_unasked || connection_is_gone(connection))
        look_after_client(connection);
}

static void expire(struct connection *connection)
{
    if (connection->deadline == DEADLINE_IO && deadline_extend_for_reader(connection))
        return;

    connection_restart_deadline(connection, DEADLINE_NONE);
    if (connection->stage < STAGE_OPEN) {
        ending_close_now(connection, CLOSE_QUIET);
    } else if (connection->stage > STAGE_OPEN) {
        ending_expire(connection);
    } else if (connection->is_flushing) {
        connection_close(connection, CLOSE_STALLED);
    } else if (connection->protocol->expire(connection) != PROGRESS_CLOSED) {
        connection_defer(connection);
    }
}

void connection_resume(struct connection *connection)
{
    connection->calls_left = CALLS_PER_TURN;
    if (connection->stage < STAGE_OPEN)
        opening_advance(connection);
    if (connection->stage == STAGE_OPEN)
        run_protocol(connection);
    if (connection->stage == STAGE_LINGER || connection->stage == STAGE_DELIVER)
        ending_advance(connection);
    if (connection->overdue && connection->stage != STAGE_CLOSED && !is_paused(connection))
        expire(connection);
}

static void take_turn(struct turn *turn)
{
    connection_resume(CONTAINER_OF(turn, struct connection, turn));
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct connection *connection = context;

    (void)fd;
    connection->socket.readable |= (what & (EV_READ | EV_CLOSED)) != 0;
    if (what & EV_CLOSED)
        socket_note_end(&connection->socket);
    connection->is_unasked = true;
    connection_resume(connection);
    if (!connection->has_had_event && !connection->expects_write &&
        connection->stage != STAGE_CLOSED)
        socket_acknowledge(&connection->socket);
    connection->has_had_event = true;
}

/* What the connection lacks may be waiting in its socket, as it is paused or the whole process
 * was, so it gets a turn first. */
static void on_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct connection *connection = CONTAINER_OF(alarm, struct connection, alarm);

    connection_end_newcomer(connection);
    if (connection->due_ns > now_ns) {
        alarm_set(alarm, connection->due_ns);
        return;
    }
    connection->due_ns = ALARM_NEVER;
    connection->overdue = true;
    if (is_paused(connection))
        return;
    if (socket_poll(&connection->socket) || connection_has_input(connection))
        connection_resume(connection);
    else
        expire(connection);
}

/* ---- Between protocols and workers ---- */

void connection_switch(struct connection *connection, struct protocol *protocol,
                       struct span leftover)
{
    assert(connection_is_open(connection) && !connection->is_lasting);
    connection->protocol = protocol;
    connection->memo = 0;
    connection->is_lasting = true;
    stats_add(&connection->all->service->gauges->lasting, 1);
    connection_defer(connection);
    protocol->open(connection, leftover);
}

bool connection_should_move(struct connection *connection, bool is_costly)
{
    struct connections *all = connection->all;

    bool moves = all->service->config->workers > 1 && connection->protocol->class.uses_pool &&
                 dispatch_outstanding(all->service->dispatcher) >=
                     stats_get(&all->service->gauges->max_threads) &&
                 balance_moves(&all->balance, is_costly, clock_now_ns());

    /* Or, while it finishes, others would be moved in its place. */
    if (moves)
        connection_end_lasting(connection);
    return moves;
}

/* ---- All of them ---- */

void connections_init(struct connections *all, struct service *service, struct stats *stats)
{
    *all = (struct connections){
        .service = service,
        .balance = {.stats = stats, .own = service->gauges},
        .account = {.whole = &service->budget, .share = BUDGET_CONNECTION, .may_overdraw = true},
    };
    turns_init(&all->turns, service->dispatcher);
    TAILQ_INIT(&all->open);
    TAILQ_INIT(&all->lingering);
    TAILQ_INIT(&all->closed);
    deadlines_init(all);
}

/* A client gets in on half of the overdraft, if only to be refused, or to probe. The other half is
 * for what it then sends. */
static bool has_memory(const struct budget *budget)
{
    size_t limit = budget_limit(budget);

    return budget_used(budget) <= limit + BUDGET_OVERDRAFT_BYTES / 2 &&
           budget->connections <= limit / 2 + BUDGET_OVERDRAFT_BYTES / 2;
}

/* Admin may use the others' room too, but they may not use its reserve. */
bool connections_have_room(const struct connections *all, struct listener_class class)
{
    size_t reserved = MIN(all->admin_count, CONFIG_ADMIN_CONNECTIONS);

    if (class.has_reserve && reserved < CONFIG_ADMIN_CONNECTIONS)
        return true;
    return all->count + all->admin_count - reserved < all->service->config->max_connections &&
           has_memory(&all->service->budget);
}

static void start(struct connection *connection, struct transport_source *source)
{
    struct connections *all = connection->all;
    struct service *service = all->service;

    alarm_open(&connection->alarm, &service->alarms, on_alarm);
    if (connection->protocol->class.uses_pool && !balance_is_alone(&all->balance)) {
        connection->is_newcomer = true;
        stats_add(&service->gauges->newcomers, 1);
        alarm_set(&connection->alarm, clock_now_ns() + BALANCE_LONG_NS);
    }
    event_assign(&connection->io, service->base, connection->socket.fd,
                 EV_READ | EV_CLOSED | EV_ET | EV_PERSIST, on_event, connection);
    if (event_add(&connection->io, NULL) != 0 ||
        (source != NULL && source->attach(source, &connection->socket, &service->budget) != 0)) {
        ending_close_now(connection, CLOSE_NO_MEMORY);
        return;
    }
    connection_restart_deadline(connection, DEADLINE_FRESH);
    connection_resume(connection);
}

void connections_add(struct connections *all, int fd, const union peer_address *address,
                     struct protocol *protocol, struct transport_source *source)
{
    struct service *service = all->service;
    struct listener_class class = protocol->class;
    struct connection *connection =
        budget_alloc(connections_account(all, class), sizeof(*connection));
    if (connection == NULL) {
        connections_report_no_memory(all);
        close(fd);
        return;
    }

    connection->protocol = protocol;
    connection->peer = (struct peer){.connection_id = ++all->last_id, .address = *address};
    connection->socket = (struct socket){.fd = fd, .transport = &plain_transport};
    connection->all = all;
    connection->turn.run = take_turn;
    connection->stage =
        service->config->proxy_protocol && class.is_proxied ? STAGE_PROXY : STAGE_HANDSHAKE;
    if (address->any.sa_family == AF_UNIX)
        socket_prepare_unix(&connection->socket);
    TAILQ_INSERT_TAIL(&all->open, connection, link);
    ++*connections_count(all, class);
    stats_set(&service->gauges->connections, all->count);
    stats_add(&service->counters->accepted, class.is_counted);
    start(connection, source);
}

void connections_end_pass(struct connections *all)
{
    all->pass_items = 0;
    ration_end_pass(&all->handshakes, clock_now_ns);
    ending_free_closed(all);
}

void connections_begin_drain(struct connections *all)
{
    struct connection *connection = NULL;

    deadlines_begin_drain(all);
    TAILQ_FOREACH (connection, &all->open, link) {
        if (connection_is_open(connection) && connection->session != NULL)
            connection_defer(connection);
    }
}

size_t connections_cut(struct connections *all)
{
    size_t cut = 0;

    while (!TAILQ_EMPTY(&all->open))
        cut += ending_cut(TAILQ_FIRST(&all->open));
    while (!TAILQ_EMPTY(&all->lingering))
        cut += ending_cut(TAILQ_FIRST(&all->lingering));
    ending_free_closed(all);
    return cut;
}
