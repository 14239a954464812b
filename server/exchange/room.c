#include "server/exchange/room.h"

#include "server/base/clock.h"

#define FIRST_BYTES ((size_t)4096)

/* Less room than this is not worth a read. */
#define LEAST_ROOM_BYTES ((size_t)1024)

/* What any large body brings with it for the start of its reply, at most. */
#define CREDIT_BYTES ((size_t)256 * 1024)

/* About what a request's connection holds beside it. */
#define OVERHEAD_BYTES ((size_t)4096)

/* A holder gives way if, at its pace, it needs more than this many times --io-timeout. */
#define TIMEOUTS_ALLOWED 10

/* How often waiters are looked at when no holder leaves. */
#define REVIEW_NS (250 * NS_PER_MS)

/* ---- How much a body is given ---- */

static size_t share_of(const struct exchange *exchange)
{
    return budget_share_bytes(exchange->wire->all->uploads);
}

static size_t reply_credit(const struct exchange *exchange, uint64_t size)
{
    size_t most = MIN(CREDIT_BYTES, budget_limit(exchange->wire->all->budget) / 64);

    return MIN(size, most / 4) * 4;
}

/* The largest body that could be held. */
static size_t most_of(const struct exchange *exchange)
{
    return share_of(exchange) - reply_credit(exchange, UINT64_MAX) - OVERHEAD_BYTES;
}

/* A route's bound is for the worst body of that size, and most need far less. So it takes no more
 * than three quarters of what the body leaves, and is never the reason for a 413. */
static size_t credit_for(const struct exchange *exchange, size_t size)
{
    const struct request_input *input = &exchange->request.input;
    size_t left = most_of(exchange) - MIN(size, most_of(exchange));
    uint64_t bound = 0;

    if (exchange->wire->all->budget == NULL)
        return 0;
    if (input->route->flags & ROUTE_DECODES_BODY)
        bound = input->router->working_bytes(input->router->config, &input->head, size);
    return reply_credit(exchange, size) + MIN(bound, left / 4 * 3);
}

/* What the account lacks of that. A message gets none, as a step may be using its account. */
static size_t credit_lacking(const struct exchange *exchange, size_t size)
{
    if (exchange->body.has_messages)
        return 0;

    size_t credit = credit_for(exchange, size);
    return credit - MIN(credit, exchange->request.account.credit);
}

static enum room_answer grow_small(struct body *body, size_t capacity)
{
    return buffer_grow_to(&body->inbox, capacity) ? ROOM_GRANTED : ROOM_DENIED;
}

/* Only if that leaves `headroom` for others. */
static bool grow_large(struct exchange *exchange, size_t capacity, size_t headroom)
{
    struct buffer *inbox = &exchange->body.inbox;
    struct budget *account = &exchange->request.account;
    size_t more = capacity - MIN(capacity, inbox->capacity);
    size_t credit = credit_lacking(exchange, capacity);

    if (more + credit + headroom > budget_room(inbox->budget) || !buffer_grow_to(inbox, capacity))
        return false;

    /* Should a pool thread have taken it meanwhile, replies still have their share. */
    if (credit > 0 && budget_take(account->whole, 0, credit))
        account->credit += credit;
    return true;
}

static enum room_answer reserve_declared(struct exchange *exchange)
{
    uint64_t length = (uint64_t)exchange->body.length;

    if (length <= BUDGET_SMALL_BYTES)
        return grow_small(&exchange->body, length);
    if (exchange->body.inbox.capacity >= length)
        return ROOM_GRANTED;
    if (length > most_of(exchange))
        return ROOM_NEVER;
    return grow_large(exchange, length, 0) ? ROOM_GRANTED : ROOM_LATER;
}

static bool grow_by_what_fits(struct exchange *exchange, size_t wanted)
{
    size_t capacity = exchange->body.inbox.capacity;
    size_t least = MIN(2 * BUDGET_SMALL_BYTES, share_of(exchange) / 64);

    for (size_t step = wanted - capacity; !grow_large(exchange, capacity + step, 0); step /= 2) {
        if (step <= least)
            return false;
    }
    return true;
}

/* Bodies of unknown length could fill the budget between them, each half received. So they double
 * only while that leaves headroom for one of them, the finisher, to reach `largest`. */
static enum room_answer grow_unknown(struct exchange *exchange, size_t wanted, size_t largest)
{
    struct exchanges *all = exchange->wire->all;

    /* Messages that wait for room keep small buffers, which come out of the headroom. */
    size_t beside =
        exchange->body.has_messages ? share_of(exchange) / 8 : credit_for(exchange, largest);
    size_t headroom = MIN(largest + beside, share_of(exchange) / 8 * 5);

    if (all->finisher != exchange && grow_large(exchange, wanted, headroom))
        return ROOM_GRANTED;
    if (all->finisher == NULL)
        all->finisher = exchange;
    return all->finisher == exchange && grow_by_what_fits(exchange, wanted) ? ROOM_GRANTED
                                                                            : ROOM_LATER;
}

/* A client that asks before it sends is taken to have a large body, so that it is admitted or
 * refused then. */
static enum room_answer reserve_unknown(struct exchange *exchange)
{
    const struct buffer *inbox = &exchange->body.inbox;
    size_t least =
        exchange->request.input.head.expects_continue ? 2 * BUDGET_SMALL_BYTES : FIRST_BYTES;
    size_t largest =
        MIN(exchange->body.limit, most_of(exchange) - 2 * LEAST_ROOM_BYTES) + 2 * LEAST_ROOM_BYTES;

    if (inbox->capacity - inbox->size >= LEAST_ROOM_BYTES && inbox->capacity >= MIN(least, largest))
        return ROOM_GRANTED;
    if (inbox->capacity >= most_of(exchange))
        return inbox->size < inbox->capacity ? ROOM_GRANTED : ROOM_NEVER;

    /* Past the limit there is only framing, which a route may want kept. */
    size_t ceiling = inbox->capacity < largest ? largest : most_of(exchange);
    size_t wanted = MIN(MAX(2 * inbox->capacity, least), ceiling);
    if (wanted <= BUDGET_SMALL_BYTES)
        return grow_small(&exchange->body, wanted);
    return grow_unknown(exchange, wanted, largest);
}

/* An inbox grows while the client fills it, and makes do with what it has when memory is short. */
static enum room_answer reserve_piece(struct body *body)
{
    uint64_t wanted =
        MIN(MAX(4 * MAX(body->piece.size, body->inbox.size), FIRST_BYTES), BODY_PIECE_BYTES);

    if (body->length != HEAD_LENGTH_UNKNOWN)
        wanted = MIN(wanted, (uint64_t)body->length);
    if (buffer_grow_to(&body->inbox, wanted) || body->inbox.capacity > 0)
        return ROOM_GRANTED;
    return grow_small(body, MIN(wanted, FIRST_BYTES));
}

static enum room_answer reserve_body(struct exchange *exchange)
{
    struct body *body = &exchange->body;

    if (body->has_ended || body->length == 0)
        return ROOM_GRANTED;
    if (body->is_streamed)
        return reserve_piece(body);
    return body->length == HEAD_LENGTH_UNKNOWN ? reserve_unknown(exchange)
                                               : reserve_declared(exchange);
}

/* Whether it has all but filled the share of uploads by itself. */
static bool fills_share(const struct exchange *exchange)
{
    size_t share = share_of(exchange);
    size_t held = exchange->body.inbox.capacity + exchange->request.account.credit;

    return held + OVERHEAD_BYTES >= share - share / 16;
}

bool room_starves_handler(const struct exchange *exchange)
{
    const struct budget *account = &exchange->request.account;
    size_t share = budget_share_bytes(exchange->has_replied ? account : account->whole);
    size_t taken = exchange->body.piece.capacity + OVERHEAD_BYTES;

    return body_is_large(&exchange->body) && account->refused > share - MIN(taken, share);
}

/* ---- Holders and waiters ---- */

static void ring_soon(struct exchanges *all)
{
    if (all->lacked_room || !TAILQ_EMPTY(&all->waiters))
        alarm_set(&all->room_alarm, 0);
}

static uint64_t bytes_moved(const struct exchange *exchange)
{
    return exchange->body.received + exchange->outcome.body_bytes;
}

/* What its client has yet to send or take; 0 if it is not the client that keeps it. A body of
 * unknown length is taken to be half done. */
static uint64_t bytes_to_go(const struct exchange *exchange)
{
    const struct reply *output = exchange->output;
    const struct body *body = &exchange->body;

    if (exchange_is_refused(exchange) || room_is_awaited(exchange))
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

void room_note_pace(struct exchange *holder)
{
    struct pace_rule rule = {bytes_to_go(holder) / TIMEOUTS_ALLOWED,
                             exchange_service(holder)->config->io_timeout_ns, 1};

    pace_note(&holder->pace, bytes_moved(holder), rule, clock_now_ns());
}

void room_hold(struct exchange *exchange)
{
    uint64_t timeout_ns = exchange_service(exchange)->config->io_timeout_ns;

    if (!room_is_held(exchange)) {
        TAILQ_INSERT_TAIL(&exchange->wire->all->holders, exchange, holder_link);
        exchange->room = room_is_awaited(exchange) ? ROOM_MORE_AWAITED : ROOM_HELD;
    }
    exchange->pace = (struct pace){bytes_moved(exchange), alarm_after(clock_now_ns(), timeout_ns)};
}

static enum room_answer try_to_reserve(struct exchange *exchange)
{
    enum room_answer answer = reserve_body(exchange);

    if (answer == ROOM_GRANTED && exchange->room != ROOM_HELD && body_is_large(&exchange->body))
        room_hold(exchange);
    return answer;
}

enum room_answer room_reserve(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;
    if (room_is_awaited(exchange))
        return ROOM_LATER;

    enum room_answer answer = try_to_reserve(exchange);
    if ((answer == ROOM_LATER || answer == ROOM_DENIED) && spares_free(all->spares))
        answer = try_to_reserve(exchange);
    if (answer == ROOM_LATER) {
        exchange->room = room_is_held(exchange) ? ROOM_MORE_AWAITED : ROOM_AWAITED;
        TAILQ_INSERT_TAIL(&all->waiters, exchange, waiter_link);
        ring_soon(all);
    }
    return answer;
}

void room_note_shortage(struct exchanges *all)
{
    all->lacked_room = true;
    ring_soon(all);
}

void room_stop_waiting(struct exchange *exchange)
{
    if (!room_is_awaited(exchange))
        return;
    TAILQ_REMOVE(&exchange->wire->all->waiters, exchange, waiter_link);
    exchange->room = room_is_held(exchange) ? ROOM_HELD : ROOM_UNNEEDED;
}

void room_stop_growing(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;

    room_stop_waiting(exchange);
    if (all->finisher == exchange)
        all->finisher = NULL;
    ring_soon(all);
}

void room_note_body_end(struct exchange *exchange)
{
    struct buffer *inbox = &exchange->body.inbox;

    if (room_is_held(exchange) && exchange->state == EXCHANGE_RECEIVING && inbox->data != NULL)
        buffer_shrink_to(inbox, MAX(inbox->size, 1));
    room_stop_growing(exchange);
}

void room_stop_holding(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;

    TAILQ_REMOVE(&all->holders, exchange, holder_link);
    all->leaving -= exchange->room == ROOM_GIVEN_UP;
    exchange->room = room_is_awaited(exchange) ? ROOM_AWAITED : ROOM_UNNEEDED;
    ring_soon(all);
}

/* ---- When it is short ---- */

/* Of those that are behind, the one with the most to go. */
static struct exchange *holder_to_give_way(struct exchanges *all, uint64_t now_ns)
{
    struct exchange *found = NULL;
    struct exchange *holder = NULL;
    uint64_t most = 0;

    if (all->service->config->io_timeout_ns == 0)
        return NULL;
    TAILQ_FOREACH (holder, &all->holders, holder_link) {
        if (holder->pace.until_ns <= now_ns && bytes_to_go(holder) > most) {
            most = bytes_to_go(holder);
            found = holder;
        }
    }
    return found;
}

static bool every_holder_waits(const struct exchanges *all)
{
    const struct exchange *holder = NULL;

    TAILQ_FOREACH (holder, &all->holders, holder_link) {
        if (!room_is_awaited(holder))
            return false;
    }
    return true;
}

/* One that holds nothing has hardly begun. A holder has been admitted, and waits unless no room can
 * come; and so does a message, whose client could not simply ask again. */
static struct exchange *waiter_to_deny(struct exchanges *all)
{
    struct exchange *waiter = NULL;
    struct exchange *last = NULL; /* of the holders, if there are any */

    TAILQ_FOREACH (waiter, &all->waiters, waiter_link) {
        if (!room_is_held(waiter) && !waiter->body.has_messages)
            return waiter;
        if (room_is_held(waiter) || last == NULL || !room_is_held(last))
            last = waiter;
    }
    return every_holder_waits(all) ? last : NULL;
}

static struct exchange *waiter_that_fits(struct exchanges *all)
{
    struct exchange *waiter = NULL;

    TAILQ_FOREACH (waiter, &all->waiters, waiter_link) {
        if (try_to_reserve(waiter) == ROOM_GRANTED) {
            room_stop_waiting(waiter);
            return waiter;
        }
    }
    return NULL;
}

struct exchange *room_decide(struct exchanges *all, enum room_answer *answer, uint64_t now_ns)
{
    struct exchange *exchange = NULL;
    bool is_short = all->lacked_room || !TAILQ_EMPTY(&all->waiters);

    all->lacked_room = false;
    if (!is_short)
        return NULL;
    spares_free(all->spares);
    alarm_set(&all->room_alarm, now_ns + REVIEW_NS);

    *answer = ROOM_GRANTED;
    if ((exchange = waiter_that_fits(all)) != NULL || all->leaving > 0)
        return exchange;
    if ((exchange = holder_to_give_way(all, now_ns)) != NULL) {
        exchange->room = ROOM_GIVEN_UP;
        all->leaving++;
        return exchange;
    }
    exchange = waiter_to_deny(all);
    *answer = exchange != NULL && fills_share(exchange) ? ROOM_NEVER : ROOM_DENIED;
    return exchange;
}
