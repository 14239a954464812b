#include "server/exchange/room.h"

#include "server/base/clock.h"

/* A holder gives way only if, at its pace, it needs more than this many times --io-timeout. */
#define TIMEOUTS_ALLOWED 10

/* How often waiters are looked at when no holder leaves. */
#define REVIEW_NS (250 * NS_PER_MS)

static uint64_t window_ns(const struct exchanges *all)
{
    return all->service->config->io_timeout_ns;
}

static void ring_soon(struct exchanges *all)
{
    alarm_set(&all->room_alarm, 0);
}

static void hold(struct exchange *exchange)
{
    if (!exchange->is_holder)
        TAILQ_INSERT_TAIL(&exchange->wire->all->holders, exchange, holder_link);
    exchange->is_holder = true;
    pace_start(&exchange->pace, clock_now_ns());
}

static enum reserve_result try_to_reserve(struct exchange *exchange)
{
    enum reserve_result room = reserve_body(exchange);

    if (room == RESERVE_DONE && !exchange->is_holder && body_is_large(&exchange->body))
        hold(exchange);
    return room;
}

enum reserve_result room_reserve(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;
    if (exchange->waits_for_room)
        return RESERVE_MUST_WAIT;

    enum reserve_result room = try_to_reserve(exchange);
    if ((room == RESERVE_MUST_WAIT || room == RESERVE_NO_MEMORY) && spares_free(all->spares))
        room = try_to_reserve(exchange);
    if (room == RESERVE_MUST_WAIT) {
        exchange->waits_for_room = true;
        TAILQ_INSERT_TAIL(&all->waiters, exchange, waiter_link);
        ring_soon(all);
    }
    return room;
}

void room_note_reply(struct exchange *exchange)
{
    const struct reply *reply = &exchange->request.reply;

    if (exchange->is_holder ? reply->has_head : reply->body.capacity > BUDGET_SMALL_BYTES)
        hold(exchange);
}

void room_note_shortage(struct exchanges *all)
{
    all->lacked_room = true;
    ring_soon(all);
}

void room_note_progress(struct exchange *exchange, size_t bytes)
{
    pace_add(&exchange->pace, bytes, window_ns(exchange->wire->all), clock_now_ns());
}

void room_stop_waiting(struct exchange *exchange)
{
    if (exchange->waits_for_room)
        TAILQ_REMOVE(&exchange->wire->all->waiters, exchange, waiter_link);
    exchange->waits_for_room = false;
}

static void stop_growing(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;

    room_stop_waiting(exchange);
    reserve_end(exchange);
    if (!TAILQ_EMPTY(&all->waiters))
        ring_soon(all);
}

void room_note_body_end(struct exchange *exchange)
{
    struct buffer *inbox = &exchange->body.inbox;

    if (exchange->is_holder && exchange->state == EXCHANGE_RECEIVING && inbox->data != NULL)
        buffer_shrink_to(inbox, MAX(inbox->size, 1));
    stop_growing(exchange);
}

void room_stop_holding(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;

    TAILQ_REMOVE(&all->holders, exchange, holder_link);
    all->leaving -= exchange->gave_way;
    exchange->is_holder = exchange->gave_way = false;
    if (!TAILQ_EMPTY(&all->waiters))
        ring_soon(all);
}

void room_leave(struct exchange *exchange)
{
    if (exchange->is_holder)
        room_stop_holding(exchange);
    if (exchange->body.length != 0)
        stop_growing(exchange);
}

/* What its client has yet to send or take; 0 if it is not the client that keeps it. A body of
 * unknown length is taken to be half done. */
static uint64_t bytes_to_go(const struct exchange *exchange)
{
    const struct reply *output = exchange->output;
    const struct body *body = &exchange->body;

    if (exchange->outcome.refusal.status != 0 || exchange->waits_for_room)
        return 0;
    if (exchange->state == EXCHANGE_RECEIVING || (body->has_messages && body->length != 0))
        return body->length == HEAD_LENGTH_UNKNOWN ? body->inbox.size
                                                   : (uint64_t)body->length - body->inbox.size;
    if (output == NULL)
        return 0;

    uint64_t total =
        output->length >= 0 ? (uint64_t)output->length : exchange->request.state.written;
    return total - MIN(total, exchange->outcome.body_bytes);
}

static struct exchange *slowest_holder(struct exchanges *all)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t longest_ns =
        alarm_after(0, MIN(window_ns(all), INT64_MAX / TIMEOUTS_ALLOWED) * TIMEOUTS_ALLOWED);
    struct exchange *slowest = NULL;
    struct exchange *holder = NULL;

    TAILQ_FOREACH (holder, &all->holders, holder_link) {
        uint64_t needs_ns =
            pace_time_for(&holder->pace, bytes_to_go(holder), window_ns(all), now_ns);
        if (needs_ns > longest_ns) {
            longest_ns = needs_ns;
            slowest = holder;
        }
    }
    return slowest;
}

static bool every_holder_waits(const struct exchanges *all)
{
    const struct exchange *holder = NULL;

    TAILQ_FOREACH (holder, &all->holders, holder_link) {
        if (!holder->waits_for_room)
            return false;
    }
    return true;
}

/* One that holds nothing has hardly begun. A holder has been admitted, and waits unless no room can
 * come; and so does a WebSocket, whose client could not simply ask again. */
static struct exchange *waiter_to_deny(struct exchanges *all)
{
    struct exchange *waiter = NULL;
    struct exchange *last = NULL; /* of the holders, if there are any */

    TAILQ_FOREACH (waiter, &all->waiters, waiter_link) {
        if (!waiter->is_holder && !waiter->body.has_messages)
            return waiter;
        if (waiter->is_holder || last == NULL || !last->is_holder)
            last = waiter;
    }
    return every_holder_waits(all) ? last : NULL;
}

static struct exchange *waiter_that_fits(struct exchanges *all)
{
    struct exchange *waiter = NULL;

    TAILQ_FOREACH (waiter, &all->waiters, waiter_link) {
        if (try_to_reserve(waiter) == RESERVE_DONE) {
            room_stop_waiting(waiter);
            pace_start(&waiter->pace, clock_now_ns());
            return waiter;
        }
    }
    return NULL;
}

struct exchange *room_decide(struct exchanges *all, enum room_verdict *verdict)
{
    struct exchange *exchange = NULL;
    bool is_short = all->lacked_room || !TAILQ_EMPTY(&all->waiters);

    all->lacked_room = false;
    if (!is_short)
        return NULL;
    spares_free(all->spares);
    alarm_set(&all->room_alarm, clock_now_ns() + REVIEW_NS);

    *verdict = ROOM_GRANTED;
    if ((exchange = waiter_that_fits(all)) != NULL || all->leaving > 0)
        return exchange;

    *verdict = ROOM_GIVE_WAY;
    if ((exchange = slowest_holder(all)) != NULL) {
        exchange->gave_way = true;
        all->leaving++;
        return exchange;
    }
    exchange = waiter_to_deny(all);
    *verdict = exchange != NULL && reserve_fills_share(exchange) ? ROOM_NEVER : ROOM_DENIED;
    return exchange;
}
