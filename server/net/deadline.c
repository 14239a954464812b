/* Connections' deadlines. */
#include <string.h>

#include "server/base/clock.h"
#include "server/net/private.h"

#define LINGER_ROUND_NS NS_PER_S

/* In a drain, how long a quiet connection gets for bytes that may be on their way. */
#define DRAIN_GRACE_NS NS_PER_S

static uint64_t shorter(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns == 0 || b_ns == 0 ? MAX(a_ns, b_ns) : MIN(a_ns, b_ns);
}

void deadlines_init(struct connections *all)
{
    const struct config *config = all->service->config;
    const uint64_t durations[DEADLINE_COUNT] = {
        [DEADLINE_FRESH] = shorter(config->header_timeout_ns, config->idle_timeout_ns),
        [DEADLINE_IDLE] = config->idle_timeout_ns,
        [DEADLINE_ECHO] = config->echo_idle_timeout_ns,
        [DEADLINE_HEAD] = config->header_timeout_ns,
        [DEADLINE_IO] = config->io_timeout_ns,
        [DEADLINE_LINGER] = LINGER_ROUND_NS,
    };

    memcpy(all->timeouts_ns, durations, sizeof(durations));
}

static uint64_t timeout_of(const struct connections *all, enum deadline deadline)
{
    if (deadline_is_quiet(deadline) && service_is_draining(all->service))
        return DRAIN_GRACE_NS;
    return all->timeouts_ns[deadline];
}

static inline void arm(struct connection *connection)
{
    uint64_t timeout_ns = timeout_of(connection->all, connection->deadline);

    connection->overdue = false;
    connection->due_ns = timeout_ns == 0 ? ALARM_NEVER : alarm_after(clock_now_ns(), timeout_ns);
    alarm_set(&connection->alarm, connection->due_ns);
}

void connection_restart_deadline(struct connection *connection, enum deadline deadline)
{
    connection->deadline = deadline;
    arm(connection);
}

void deadline_change(struct connection *connection, enum deadline deadline)
{
    const struct connections *all = connection->all;

    /* A first head's time counts from the accept. */
    if (connection->deadline == DEADLINE_FRESH && deadline == DEADLINE_HEAD &&
        timeout_of(all, DEADLINE_FRESH) == timeout_of(all, DEADLINE_HEAD))
        connection->deadline = deadline;
    else
        connection_restart_deadline(connection, deadline);
}

bool deadline_has_passed(const struct connection *connection)
{
    return connection->overdue || clock_now_ns() >= connection->due_ns;
}

/* What a client's kernel has taken is progress. */
bool deadline_extend_for_reader(struct connection *connection)
{
    uint64_t written = connection->socket.written;
    size_t untaken = socket_untaken(&connection->socket);
    struct pace_rule rule = PACE_OF_READER(connection->all->timeouts_ns[DEADLINE_IO]);

    if (untaken == 0 ||
        !pace_note(&connection->pace, written - MIN(written, untaken), rule, clock_now_ns()))
        return false;
    arm(connection);
    return true;
}

void deadlines_begin_drain(struct connections *all)
{
    struct connection *connection = NULL;

    TAILQ_FOREACH (connection, &all->open, link) {
        if (deadline_is_quiet(connection->deadline))
            arm(connection);
    }
}
