#include "server/wire/udp/udp.h"

#include <assert.h>
#include <errno.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/stats/drops.h"
#include "server/wire/udp/batch.h"
#include "server/work/dispatch.h"

#define GIVE_WAY_NS NS_PER_MS
#define BACK_OFF_NS (50 * NS_PER_MS)
#define COUNT_DROPS_NS (100 * NS_PER_MS)

/* The kernel charges a socket more than this for each datagram that it holds. */
#define MIN_CHARGE_BYTES 256

/* ---- One listener ---- */

/* A UDP socket in the loop. Each read is one batch, and batches are answered in the order in which
 * they were read. While it does not read, datagrams wait in the socket. */
struct udp_listener {
    /* Set by the caller of udp_listener_start. */
    int fd;
    struct address bound;
    struct connections *connections; /* for their service, turns and balance */
    const struct udp_guard *guard;
    struct spares *landings;
    struct drops *drops;
    TAILQ_ENTRY(udp_listener) link;

    struct event readable;
    struct event writable; /* pending while the socket is full */
    struct alarm retry;
    struct alarm drops_alarm;
    struct turn turn;
    struct balance_socket shared;
    TAILQ_HEAD(, udp_batch) batches; /* oldest first */
    bool awaits_batch;               /* reads again when one has left */
    bool may_join;
    bool is_closing;
    size_t reads_left; /* datagrams, while closing, so that new ones cannot keep it open */
    struct report_limit error_limit;
};

static struct service *service_of(const struct udp_listener *listener)
{
    return listener->connections->service;
}

static void count_refused(struct service *service, size_t count, enum refusal why,
                          const char *cause)
{
    service_count_refusal(service, why, cause);
    stats_add(&service->counters->rejected[why], count - 1);
    stats_add(&service->counters->datagrams[STATS_DATAGRAM_REFUSED], count);
}

static void count_drops(struct udp_listener *listener)
{
    uint32_t facts[SK_MEMINFO_VARS] = {0};
    uint64_t cookie = 0;

    if (getsockopt(listener->fd, SOL_SOCKET, SO_MEMINFO, facts, &(socklen_t){sizeof(facts)}) == 0 &&
        facts[SK_MEMINFO_DROPS] > 0 &&
        getsockopt(listener->fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof(cookie)}) == 0)
        stats_add(&service_of(listener)->counters->datagrams[STATS_DATAGRAM_DROPPED],
                  drops_claim(listener->drops, cookie, facts[SK_MEMINFO_DROPS]));
}

static void on_drops_alarm(struct alarm *alarm, uint64_t now_ns)
{
    (void)now_ns;
    count_drops(CONTAINER_OF(alarm, struct udp_listener, drops_alarm));
}

/* A socket that drops is full, so a read follows every drop. */
static void count_drops_soon(struct udp_listener *listener)
{
    alarm_set(&listener->drops_alarm, clock_now_ns() + COUNT_DROPS_NS);
}

static void read_soon(struct udp_listener *listener)
{
    turns_defer(&listener->connections->turns, &listener->turn);
}

static void read_after(struct udp_listener *listener, uint64_t ns)
{
    alarm_set(&listener->retry, clock_now_ns() + ns);
}

static bool has_input(const struct udp_listener *listener)
{
    struct pollfd input = {.fd = listener->fd, .events = POLLIN};

    return poll(&input, 1, 0) > 0 && (input.revents & POLLIN);
}

static bool is_full(const struct udp_listener *listener)
{
    return event_pending(&listener->writable, EV_WRITE, NULL);
}

static void remove_batch(struct udp_listener *listener, struct udp_batch *batch)
{
    TAILQ_REMOVE(&listener->batches, batch, link);
    udp_batch_free(batch);
    if (listener->awaits_batch)
        read_soon(listener);
    listener->awaits_batch = false;
}

static void send_replies(struct udp_listener *listener)
{
    struct udp_batch *next = NULL;

    for (struct udp_batch *batch = TAILQ_FIRST(&listener->batches); batch && batch->is_built;
         batch = next) {
        next = TAILQ_NEXT(batch, link);
        if (!udp_batch_send(batch, listener->fd)) {
            if (event_add(&listener->writable, NULL) == 0)
                return;
            count_refused(batch->service, batch->count - batch->finished, REFUSAL_BUFFERS_FULL,
                          "there is no memory to wait for a UDP socket");
        }
        remove_batch(listener, batch);
    }
}

static void done(struct item *item)
{
    struct udp_batch *batch = CONTAINER_OF(item, struct udp_batch, item);

    batch->is_built = true;
    if (!is_full(batch->listener))
        send_replies(batch->listener);
}

static void refuse(struct item *item, enum refusal why)
{
    struct udp_batch *batch = CONTAINER_OF(item, struct udp_batch, item);
    struct udp_listener *listener = batch->listener;

    count_refused(batch->service, batch->count, why, dispatch_refusal_cause(why));
    remove_batch(listener, batch);
    if (!is_full(listener))
        send_replies(listener);
}

static const struct item_type item_type = {
    .run = udp_batch_build_replies,
    .done = done,
    .refuse = refuse,
};

static void submit(struct udp_listener *listener, const struct datagram *datagrams, size_t count)
{
    struct service *service = service_of(listener);
    struct udp_batch *batch = udp_batch_new(service, datagrams, count);

    if (batch == NULL) {
        count_refused(service, count, REFUSAL_BUFFERS_FULL,
                      "a datagram does not fit in --max-buffered");
        return;
    }
    batch->item.type = &item_type;
    batch->item.brief = true;
    batch->listener = listener;
    batch->may_join = listener->may_join;
    TAILQ_INSERT_TAIL(&listener->batches, batch, link);
    dispatch_submit(service->dispatcher, &batch->item,
                    listener->is_closing ? CROSSING_INPUT : CROSSING_REQUEST);
}

/* Counts what has arrived, and keeps those that may be answered. Returns how many. */
static size_t sift(struct udp_listener *listener, struct datagram *datagrams, size_t count)
{
    struct stats_counters *counters = service_of(listener)->counters;
    size_t bytes = 0;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        bytes += datagrams[i].payload.iov_len;
        if (udp_guard_allows(listener->guard, &datagrams[i]))
            datagrams[kept++] = datagrams[i];
    }
    stats_add(&counters->bytes_in, bytes);
    stats_add(&counters->datagrams[STATS_DATAGRAM_IGNORED], count - kept);
    return kept;
}

static void read_into(struct udp_listener *listener, char *room, size_t slots)
{
    struct datagram datagrams[DATAGRAMS_MAX];
    int received = datagrams_receive(listener->fd, datagrams, room, slots);

    if (received < 0) {
        if (errno != EAGAIN) {
            report_limited(&listener->error_limit, TPOOL_LOG_ERROR, "recvmmsg: %m");
            read_after(listener, BACK_OFF_NS);
        }
        return;
    }

    size_t count = (size_t)received;
    size_t kept = sift(listener, datagrams, count);
    balance_note_taken(&listener->connections->balance, &listener->shared);
    if (kept > 0)
        submit(listener, datagrams, kept);
    count_drops_soon(listener);
    listener->reads_left -= MIN(count, listener->reads_left);
    if (count == slots)
        read_soon(listener);
}

/* So that small datagrams are served even when buffers are short. */
static void read_one(struct udp_listener *listener)
{
    char room[DATAGRAM_MAX_BYTES];

    read_into(listener, room, 1);
}

/* Whether to push back until one of its own batches has left. */
static bool must_await_batch(const struct udp_listener *listener)
{
    const struct service *service = service_of(listener);
    bool never_drops = service->config->block_when_full || listener->is_closing;

    return !TAILQ_EMPTY(&listener->batches) &&
           (is_full(listener) ||
            (never_drops && budget_room(&service->budget) < udp_batch_size(1, DATAGRAM_MAX_BYTES)));
}

static size_t work_of(const struct udp_listener *listener)
{
    return dispatch_outstanding(service_of(listener)->dispatcher);
}

static bool may_read(struct udp_listener *listener)
{
    if (listener->is_closing && listener->reads_left == 0)
        return false;
    listener->awaits_batch = must_await_batch(listener);
    if (listener->awaits_batch || !turns_admit(&listener->connections->turns, &listener->turn))
        return false;
    if (!balance_gives_way(&listener->connections->balance, &listener->shared, work_of(listener)))
        return true;
    read_after(listener, GIVE_WAY_NS);
    return false;
}

static void take_turn(struct turn *turn)
{
    struct udp_listener *listener = CONTAINER_OF(turn, struct udp_listener, turn);
    if (!may_read(listener))
        return;

    struct udp_landing *landing =
        udp_landing_take(listener->landings, &service_of(listener)->budget);
    if (landing == NULL) {
        read_one(listener);
    } else {
        read_into(listener, landing->room, landing->slots);
        spares_put(listener->landings, &landing->spare);
    }
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct udp_listener *listener = context;

    (void)fd;
    if (what & EV_WRITE)
        send_replies(listener);
    else
        read_soon(listener);
}

static void on_retry(struct alarm *alarm, uint64_t now_ns)
{
    struct udp_listener *listener = CONTAINER_OF(alarm, struct udp_listener, retry);
    bool is_unclaimed = has_input(listener);

    balance_note_unclaimed(&listener->connections->balance, &listener->shared, is_unclaimed,
                           work_of(listener), now_ns);
    if (is_unclaimed)
        read_soon(listener);
}

/* -1 with errno on failure. Either way, udp_listener_close undoes it and closes `fd`. */
static int udp_listener_start(struct udp_listener *listener)
{
    struct event_base *base = service_of(listener)->base;

    TAILQ_INIT(&listener->batches);
    listener->may_join = datagrams_can_join(listener->fd);
    listener->shared.has_datagrams = true;
    listener->turn.run = take_turn;
    alarm_open(&listener->retry, &service_of(listener)->alarms, on_retry);
    alarm_open(&listener->drops_alarm, &service_of(listener)->alarms, on_drops_alarm);
    event_assign(&listener->writable, base, listener->fd, EV_WRITE | EV_ET, on_event, listener);
    event_assign(&listener->readable, base, listener->fd, EV_READ | EV_ET | EV_PERSIST, on_event,
                 listener);
    return event_add(&listener->readable, NULL);
}

static void udp_listener_close(struct udp_listener *listener)
{
    assert(TAILQ_EMPTY(&listener->batches));
    turns_cancel(&listener->turn);
    count_drops(listener);
    alarm_cancel(&listener->drops_alarm);
    alarm_cancel(&listener->retry);
    event_del(&listener->writable);
    event_del(&listener->readable);
    close(listener->fd);
}

static size_t most_datagrams_held(int fd)
{
    int bytes = 0;
    socklen_t size = sizeof(bytes);

    (void)getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, &size);
    return (size_t)bytes / MIN_CHARGE_BYTES + 1;
}

/* With `empties`, it reads what the socket holds, and refuses none of that for a full pool.
 * Without, it leaves that to other workers. Only the first call counts. */
static void udp_listener_begin_closing(struct udp_listener *listener, bool empties)
{
    if (listener->is_closing)
        return;
    listener->is_closing = true;
    listener->reads_left = empties ? most_datagrams_held(listener->fd) : 0;
}

/* Whether a listener that is closing has answered all that it must. Asked in each pass. */
static bool udp_listener_is_finished(struct udp_listener *listener)
{
    if (!TAILQ_EMPTY(&listener->batches))
        return false;
    if (listener->reads_left == 0 || !has_input(listener))
        return true;
    /* No event would come if another worker took that input first. */
    if (!alarm_is_set(&listener->retry))
        read_soon(listener);
    return false;
}

static void udp_listener_count_cut(struct udp_listener *listener)
{
    const struct udp_batch *batch = NULL;

    TAILQ_FOREACH (batch, &listener->batches, link)
        count_refused(batch->service, batch->count - batch->finished, REFUSAL_DRAIN_TIMEOUT,
                      "a datagram was unanswered at --drain-timeout");
}

/* ---- All of them ---- */

void udp_init(struct udp *udp, struct connections *connections, struct drops *drops)
{
    udp->drops = drops;
    udp->connections = connections;
    udp->landings.destroy = udp_landing_destroy;
    TAILQ_INIT(&udp->listeners);
}

static void remove_listener(struct udp *udp, struct udp_listener *listener)
{
    TAILQ_REMOVE(&udp->listeners, listener, link);
    udp_listener_close(listener);
    free(listener);
}

void udp_close(struct udp *udp)
{
    struct udp_listener *next = NULL;

    for (struct udp_listener *listener = TAILQ_FIRST(&udp->listeners); listener; listener = next) {
        next = TAILQ_NEXT(listener, link);
        remove_listener(udp, listener);
    }
}

int udp_listen(struct udp *udp, int fd)
{
    struct udp_listener *listener = calloc(1, sizeof(*listener));
    if (listener == NULL || address_of_socket(&listener->bound, fd) != 0) {
        free(listener);
        close(fd);
        return -1;
    }

    listener->fd = fd;
    listener->connections = udp->connections;
    listener->guard = &udp->guard;
    listener->drops = udp->drops;
    listener->landings = &udp->landings;
    udp_guard_add_port(&udp->guard, address_port(&listener->bound));
    TAILQ_INSERT_TAIL(&udp->listeners, listener, link);
    return udp_listener_start(listener);
}

/* A socket that is connected to itself keeps what it holds, and can still send to anyone. New
 * datagrams go to the listener that replaces it, or are refused by the kernel. */
static void seal(const struct udp_listener *listener)
{
    if (connect(listener->fd, &listener->bound.any, listener->bound.size) != 0)
        report(TPOOL_LOG_WARN, "connect: %m; a UDP listener may lose datagrams as it closes");
}

void udp_close_listener(struct udp *udp, const char *key)
{
    struct udp_listener *listener = NULL;
    char text[ADDRESS_TEXT_SIZE];

    TAILQ_FOREACH (listener, &udp->listeners, link) {
        if (strcmp(address_key(&listener->bound, text), key) == 0) {
            seal(listener);
            udp_listener_begin_closing(listener, true);
        }
    }
}

void udp_begin_drain(struct udp *udp, bool empties)
{
    struct udp_listener *listener = NULL;

    TAILQ_FOREACH (listener, &udp->listeners, link)
        udp_listener_begin_closing(listener, empties);
}

bool udp_remove_finished(struct udp *udp)
{
    struct udp_listener *next = NULL;
    bool any_left = false;

    for (struct udp_listener *listener = TAILQ_FIRST(&udp->listeners); listener; listener = next) {
        next = TAILQ_NEXT(listener, link);
        if (listener->is_closing && udp_listener_is_finished(listener))
            remove_listener(udp, listener);
        else
            any_left |= listener->is_closing;
    }
    return any_left;
}

bool udp_cut(struct udp *udp)
{
    struct udp_listener *listener = NULL;

    TAILQ_FOREACH (listener, &udp->listeners, link)
        udp_listener_count_cut(listener);
    return udp_remove_finished(udp);
}
