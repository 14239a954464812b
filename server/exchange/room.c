#include "server/exchange/room.h"

#include "server/base/clock.h"
#include "server/exchange/router.h"
#include "server/exchange/site.h"

/* What a large body brings with it for its handler's own use, at most. */
#define CREDIT_BYTES ((size_t)256 * 1024)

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

/* The bound is for the worst body of that size, and most need far less. So it takes no more than
 * three quarters of what the body leaves, and is never the reason for a 413. */
static size_t decoding_credit(const struct exchange *exchange, uint64_t size)
{
    const struct request_input *input = &exchange->request.input;
    size_t share = budget_share_bytes(exchange->body.inbox.budget);
    size_t taken = MIN(size, exchange->body.length == HEAD_LENGTH_UNKNOWN ? share / 2 : share);
    size_t left = share - MIN(share, taken + CREDIT_BYTES);

    if ((input->route->flags & ROUTE_DECODES_BODY) == 0)
        return 0;

    uint64_t bound = site_working_bytes(router_site(input->router), &input->head, size);
    return MIN(bound, left / 4 * 3);
}

static size_t credit_for(const struct exchange *exchange)
{
    const struct body *body = &exchange->body;
    uint64_t size = body->length == HEAD_LENGTH_UNKNOWN ? body->limit : (uint64_t)body->length;
    size_t most = MIN(CREDIT_BYTES, budget_limit(exchange->wire->all->budget) / 64);

    return MIN(size, most / 4) * 4 + decoding_credit(exchange, size);
}

static enum body_room try_to_reserve(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;
    struct body *body = &exchange->body;
    bool is_small =
        body->length != HEAD_LENGTH_UNKNOWN && body->length <= (int64_t)BUDGET_SMALL_BYTES;
    size_t credit = exchange->is_holder || body->is_streamed || is_small ? 0 : credit_for(exchange);
    enum body_room room = body_make_room(body, credit);

    if (room == BODY_MUST_WAIT && body->length == HEAD_LENGTH_UNKNOWN && !all->has_favourite) {
        all->has_favourite = body->is_favoured = true;
        room = body_make_room(body, credit);
    }
    if (room == BODY_HAS_ROOM && !exchange->is_holder && body_is_large(body)) {
        /* It was seen to fit. Should a thread take it first, replies still have their share. */
        if (all->budget != NULL && budget_take(all->budget, 0, credit))
            exchange->request.account.credit = credit;
        hold(exchange);
    }
    return room;
}

enum body_room room_reserve(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;
    if (exchange->waits_for_room)
        return BODY_MUST_WAIT;

    enum body_room room = try_to_reserve(exchange);
    if ((room == BODY_MUST_WAIT || room == BODY_NO_MEMORY) && spares_free(all->spares))
        room = try_to_reserve(exchange);
    if (room == BODY_MUST_WAIT) {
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
    if (exchange->body.is_favoured)
        all->has_favourite = exchange->body.is_favoured = false;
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

void room_leave(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;

    if (!exchange->is_holder && exchange->body.length == 0)
        return;
    stop_growing(exchange);
    if (exchange->is_holder)
        TAILQ_REMOVE(&all->holders, exchange, holder_link);
    all->leaving -= exchange->gave_way;
    exchange->is_holder = exchange->gave_way = false;
}

/* What its client has yet to send or take; 0 if it is not the client that keeps it. A body of
 * unknown length is taken to be half done. */
static uint64_t bytes_to_go(const struct exchange *exchange)
{
    const struct reply *output = exchange->output;
    const struct body *body = &exchange->body;

    if (exchange->outcome.refusal.status != 0 || exchange->waits_for_room)
        return 0;
    if (exchange->state == EXCHANGE_RECEIVING)
        return body->length == HEAD_LENGTH_UNKNOWN ? body->received : body_wanted(body);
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
        alarm_after(0, MIN(window_ns(all), INT64_MAX / ROOM_PATIENCE) * ROOM_PATIENCE);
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
 * come. */
static struct exchange *waiter_to_deny(struct exchanges *all)
{
    struct exchange *waiter = NULL;

    TAILQ_FOREACH (waiter, &all->waiters, waiter_link) {
        if (!waiter->is_holder)
            return waiter;
    }
    return every_holder_waits(all) ? TAILQ_LAST(&all->waiters, exchange_list) : NULL;
}

static bool fills_share(const struct exchange *exchange)
{
    size_t share = budget_share_bytes(exchange->wire->all->uploads);

    return exchange->body.inbox.capacity + exchange->request.account.credit >= share - share / 16;
}

static struct exchange *waiter_that_fits(struct exchanges *all)
{
    struct exchange *waiter = NULL;

    TAILQ_FOREACH (waiter, &all->waiters, waiter_link) {
        if (try_to_reserve(waiter) == BODY_HAS_ROOM) {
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
    *verdict = exchange != NULL && fills_share(exchange) ? ROOM_NEVER : ROOM_DENIED;
    return exchange;
}
