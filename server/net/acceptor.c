#include "server/net/acceptor.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/work/dispatch.h"

#define ACCEPTS_PER_TURN 64
#define GIVE_WAY_NS NS_PER_MS
#define BACK_OFF_NS (50 * NS_PER_MS)

static void retry_after(struct acceptor *acceptor, uint64_t ns)
{
    alarm_set(&acceptor->retry, clock_now_ns() + ns);
}

static void set_accepting(struct acceptor *acceptor, bool accepting)
{
    if (acceptor->protocol->class.uses_pool)
        balance_set_accepting(&acceptor->connections->balance, accepting);
}

/* False once the backlog is empty, or cannot be taken from for now. */
static bool accept_one(struct acceptor *acceptor)
{
    union peer_address address = {0};
    socklen_t size = sizeof(address);

    int fd = accept4(acceptor->fd, &address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        if (acceptor->protocol->class.uses_pool)
            balance_note_taken(&acceptor->connections->balance, &acceptor->shared);
        connections_add(acceptor->connections, fd, &address, acceptor->protocol, acceptor->source);
        return true;
    }
    if (errno == EINTR || errno == ECONNABORTED)
        return true;
    if (errno != EAGAIN && errno != EINVAL) { /* the latter: a worker has shut the socket */
        report_limited(&acceptor->error_limit, TPOOL_LOG_ERROR, "accept: %m; new clients wait");
        set_accepting(acceptor, false);
        retry_after(acceptor, BACK_OFF_NS);
    }
    return false;
}

/* A Unix socket that is shut is readable for ever. */
static bool has_backlog(const struct acceptor *acceptor)
{
    struct pollfd backlog = {.fd = acceptor->fd, .events = POLLIN | POLLRDHUP};

    return poll(&backlog, 1, 0) > 0 && backlog.revents == POLLIN;
}

static size_t work_of(const struct acceptor *acceptor)
{
    return dispatch_outstanding(acceptor->connections->service->dispatcher);
}

static bool gives_way(const struct acceptor *acceptor)
{
    return balance_gives_way(&acceptor->connections->balance, &acceptor->shared, work_of(acceptor));
}

static bool may_accept(struct acceptor *acceptor)
{
    const struct listener_class *class = &acceptor->protocol->class;

    acceptor->gave_way = false;
    acceptor->at_limit = !connections_have_room(acceptor->connections, *class);
    if (!class->uses_pool)
        return !acceptor->at_limit;

    bool able = !acceptor->at_limit && turns_admit(&acceptor->connections->turns, &acceptor->turn);
    set_accepting(acceptor, able);
    if (able && gives_way(acceptor)) {
        acceptor->gave_way = true;
        retry_after(acceptor, GIVE_WAY_NS);
        return false;
    }
    return able;
}

static void take_turn(struct turn *turn)
{
    struct acceptor *acceptor = CONTAINER_OF(turn, struct acceptor, turn);

    if (acceptor->is_closing)
        return;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (!may_accept(acceptor) || !accept_one(acceptor))
            return;
    }
    turns_defer(&acceptor->connections->turns, turn);
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct acceptor *acceptor = context;

    (void)fd;
    (void)what;
    if (!acceptor->at_limit)
        take_turn(&acceptor->turn);
}

static void on_retry(struct alarm *alarm, uint64_t now_ns)
{
    struct acceptor *acceptor = CONTAINER_OF(alarm, struct acceptor, retry);
    bool is_unclaimed = has_backlog(acceptor);

    balance_note_unclaimed(&acceptor->connections->balance, &acceptor->shared,
                           is_unclaimed && acceptor->gave_way, work_of(acceptor), now_ns);
    acceptor->gave_way = false;
    if (is_unclaimed)
        take_turn(&acceptor->turn);
}

int acceptor_start(struct acceptor *acceptor)
{
    struct service *service = acceptor->connections->service;

    socket_prepare_listener(acceptor->fd);
    acceptor->turn.run = take_turn;
    alarm_open(&acceptor->retry, &service->alarms, on_retry);
    event_assign(&acceptor->event, service->base, acceptor->fd, EV_READ | EV_ET | EV_PERSIST,
                 on_event, acceptor);
    set_accepting(acceptor, true);
    return event_add(&acceptor->event, NULL);
}

void acceptor_close(struct acceptor *acceptor)
{
    set_accepting(acceptor, false);
    turns_cancel(&acceptor->turn);
    alarm_cancel(&acceptor->retry);
    event_del(&acceptor->event);
    close(acceptor->fd);
}

void acceptors_check_room(struct acceptor_list *acceptors)
{
    struct acceptor *first = NULL;
    struct acceptor *acceptor = NULL;

    TAILQ_FOREACH (acceptor, acceptors, link) {
        if (acceptor->gave_way && !gives_way(acceptor))
            take_turn(&acceptor->turn);
        if (acceptor->at_limit &&
            connections_have_room(acceptor->connections, acceptor->protocol->class)) {
            turns_defer(&acceptor->connections->turns, &acceptor->turn);
            first = first == NULL ? acceptor : first;
        }
    }
    if (first != NULL) {
        TAILQ_REMOVE(acceptors, first, link);
        TAILQ_INSERT_TAIL(acceptors, first, link);
    }
}

void acceptor_begin_closing(struct acceptor *acceptor)
{
    if (acceptor->is_closing)
        return;
    acceptor->is_closing = true;
    acceptor->accepts_left = SOMAXCONN;
    acceptor->at_limit = false;
    acceptor->gave_way = false;
    set_accepting(acceptor, false);
}

/* Closing it is not enough: while any other process has the socket, clients would still get in,
 * only to be reset. A Unix socket keeps those that came just before. */
static void shut(struct acceptor *acceptor)
{
    if (shutdown(acceptor->fd, SHUT_RD) != 0)
        return;
    while (accept_one(acceptor)) {
    }
}

bool acceptor_empty_backlog(struct acceptor *acceptor)
{
    while (acceptor->accepts_left > 0 && accept_one(acceptor))
        acceptor->accepts_left--;
    if (acceptor->accepts_left == 0)
        return true;
    if (has_backlog(acceptor))
        return false;
    if (acceptor->may_shut)
        shut(acceptor);
    return true;
}
