/* Stopping: accept no more, and finish all that was accepted. */
#include <stdlib.h>
#include <string.h>

#include "server/base/clock.h"
#include "server/work/dispatch.h"
#include "server/worker/state.h"

static void remove_acceptor(struct loop *loop, struct acceptor *acceptor)
{
    TAILQ_REMOVE(&loop->acceptors, acceptor, link);
    acceptor_close(acceptor);
    free(acceptor);
}

/* Returns whether any is still closing. */
static bool remove_emptied_acceptors(struct loop *loop)
{
    struct acceptor *acceptor = TAILQ_FIRST(&loop->acceptors);
    bool any_left = false;

    while (acceptor != NULL) {
        struct acceptor *next = TAILQ_NEXT(acceptor, link);
        if (acceptor->is_closing && acceptor_empty_backlog(acceptor))
            remove_acceptor(loop, acceptor);
        else
            any_left |= acceptor->is_closing;
        acceptor = next;
    }
    return any_left;
}

void loop_close_listener(struct loop *loop, const char *address)
{
    struct acceptor *acceptor = NULL;

    udp_close_listener(&loop->udp, address);
    TAILQ_FOREACH (acceptor, &loop->acceptors, link) {
        struct address bound;
        char text[ADDRESS_TEXT_SIZE];

        if (address_of_socket(&bound, acceptor->fd) == 0 &&
            strcmp(address_key(&bound, text), address) == 0) {
            acceptor_begin_closing(acceptor);
            remove_emptied_acceptors(loop);
            return;
        }
    }
}

void drain_close_acceptors(struct loop *loop, bool admin_too)
{
    bool serves_backlog = loop->phase == PHASE_DRAINING && loop->how != LOOP_RETIRE;
    struct acceptor *acceptor = TAILQ_FIRST(&loop->acceptors);

    while (acceptor != NULL) {
        struct acceptor *next = TAILQ_NEXT(acceptor, link);
        if (admin_too || acceptor->protocol->class.uses_pool) {
            if (serves_backlog)
                acceptor_begin_closing(acceptor);
            else if (!acceptor->is_closing || loop->phase != PHASE_DRAINING)
                remove_acceptor(loop, acceptor);
        }
        acceptor = next;
    }
    remove_emptied_acceptors(loop);
}

static void enter_phase(struct loop *loop, enum phase phase, uint64_t duration_ns)
{
    loop->phase = phase;
    alarm_cancel(&loop->phase_alarm);
    alarm_set(&loop->phase_alarm, alarm_after(clock_now_ns(), duration_ns));
}

/* In a stop, admin answers until the work is done, so that the drain can be watched. */
static void begin_drain(struct loop *loop)
{
    if (loop->phase < PHASE_DRAINING) {
        enter_phase(loop, PHASE_DRAINING, loop->service.config->drain_timeout_ns);
        stats_set(&loop->service.gauges->retiring, 1);
        exchanges_begin_drain(&loop->exchanges);
        connections_begin_drain(&loop->connections);
    }
    drain_close_acceptors(loop, loop->how != LOOP_STOP);
    udp_begin_drain(&loop->udp, loop->how != LOOP_RETIRE);
}

void loop_drain(struct loop *loop, enum loop_stop how)
{
    uint64_t delay_ns = loop->service.config->drain_delay_ns;

    if (how != LOOP_RETIRE)
        stats_set(&loop->service.gauges->stopping, 1);
    if (loop->phase == PHASE_DELAYING && how == LOOP_STOP)
        return;

    loop->how = how;
    if (loop->phase == PHASE_SERVING && how == LOOP_STOP && delay_ns != 0)
        enter_phase(loop, PHASE_DELAYING, delay_ns);
    else
        begin_drain(loop);
}

static void on_phase_alarm(struct alarm *alarm, uint64_t now_ns)
{
    struct loop *loop = CONTAINER_OF(alarm, struct loop, phase_alarm);

    (void)now_ns;
    if (loop->phase == PHASE_DELAYING)
        begin_drain(loop);
    else
        loop->phase = PHASE_OVERDUE;
}

void drain_init(struct loop *loop)
{
    alarm_open(&loop->phase_alarm, &loop->service.alarms, on_phase_alarm);
}

static size_t work_left(const struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->service.dispatcher;
    return dispatch_outstanding(dispatcher) - dispatch_stuck(dispatcher);
}

bool drain_is_finished(struct loop *loop)
{
    bool has_datagrams = udp_remove_finished(&loop->udp);

    if (remove_emptied_acceptors(loop) || has_datagrams || loop->phase != PHASE_DRAINING)
        return loop->phase == PHASE_OVERDUE;
    if (loop->connections.count > 0 || work_left(loop) > 0)
        return false;
    drain_close_acceptors(loop, true);
    return TAILQ_EMPTY(&loop->acceptors) && loop->connections.admin_count == 0;
}

bool drain_end(struct loop *loop)
{
    size_t items = dispatch_outstanding(loop->service.dispatcher);
    bool has_backlog = remove_emptied_acceptors(loop);
    bool has_datagrams = udp_cut(&loop->udp);
    size_t cut = connections_cut(&loop->connections);

    if (loop->phase == PHASE_OVERDUE && (items + cut > 0 || has_backlog || has_datagrams))
        report(TPOOL_LOG_ERROR,
               "--drain-timeout has passed: cut %zu connections, %zu work items%s%s", cut, items,
               has_backlog ? ", and clients in the listen backlog" : "",
               has_datagrams ? ", and datagrams" : "");
    else if (items > 0)
        report(TPOOL_LOG_ERROR, "leaving %zu stuck handlers behind", items);
    return items + cut == 0 && !has_backlog && !has_datagrams;
}
