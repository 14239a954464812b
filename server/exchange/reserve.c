#include "server/exchange/reserve.h"

#include "server/route/router.h"

#define FIRST_BYTES ((size_t)4096)

/* Less room than this is not worth a read. */
#define LEAST_ROOM_BYTES ((size_t)1024)

/* What any large body brings with it for the start of its reply, at most. */
#define CREDIT_BYTES ((size_t)256 * 1024)

/* About what a request's connection holds beside it. */
#define OVERHEAD_BYTES ((size_t)4096)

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

/* What the account lacks of that. A WebSocket gets none, as a step may be using its account. */
static size_t credit_lacking(const struct exchange *exchange, size_t size)
{
    if (exchange->body.has_messages)
        return 0;

    size_t credit = credit_for(exchange, size);
    return credit - MIN(credit, exchange->request.account.credit);
}

static enum reserve_result grow_small(struct body *body, size_t capacity)
{
    return buffer_grow_to(&body->inbox, capacity) ? RESERVE_DONE : RESERVE_NO_MEMORY;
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

static enum reserve_result reserve_declared(struct exchange *exchange)
{
    uint64_t length = (uint64_t)exchange->body.length;

    if (length <= BUDGET_SMALL_BYTES)
        return grow_small(&exchange->body, length);
    if (exchange->body.inbox.capacity >= length)
        return RESERVE_DONE;
    if (length > most_of(exchange))
        return RESERVE_NEVER;
    return grow_large(exchange, length, 0) ? RESERVE_DONE : RESERVE_MUST_WAIT;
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
 * only while that leaves headroom for one of them, the favourite, to reach `largest`. */
static enum reserve_result grow_unknown(struct exchange *exchange, size_t wanted, size_t largest)
{
    struct exchanges *all = exchange->wire->all;

    /* WebSockets that wait for room keep small buffers, which come out of the headroom. */
    size_t beside =
        exchange->body.has_messages ? share_of(exchange) / 8 : credit_for(exchange, largest);
    size_t headroom = MIN(largest + beside, share_of(exchange) / 8 * 5);

    if (all->favourite != exchange && grow_large(exchange, wanted, headroom))
        return RESERVE_DONE;
    if (all->favourite == NULL)
        all->favourite = exchange;
    return all->favourite == exchange && grow_by_what_fits(exchange, wanted) ? RESERVE_DONE
                                                                             : RESERVE_MUST_WAIT;
}

/* A client that asks before it sends is taken to have a large body, so that it is admitted or
 * refused then. */
static enum reserve_result reserve_unknown(struct exchange *exchange)
{
    const struct buffer *inbox = &exchange->body.inbox;
    size_t least =
        exchange->request.input.head.expects_continue ? 2 * BUDGET_SMALL_BYTES : FIRST_BYTES;
    size_t largest =
        MIN(exchange->body.limit, most_of(exchange) - 2 * LEAST_ROOM_BYTES) + 2 * LEAST_ROOM_BYTES;

    if (inbox->capacity - inbox->size >= LEAST_ROOM_BYTES && inbox->capacity >= MIN(least, largest))
        return RESERVE_DONE;
    if (inbox->capacity >= most_of(exchange))
        return inbox->size < inbox->capacity ? RESERVE_DONE : RESERVE_NEVER;

    /* Past the limit there is only framing, which a route may want kept. */
    size_t ceiling = inbox->capacity < largest ? largest : most_of(exchange);
    size_t wanted = MIN(MAX(2 * inbox->capacity, least), ceiling);
    if (wanted <= BUDGET_SMALL_BYTES)
        return grow_small(&exchange->body, wanted);
    return grow_unknown(exchange, wanted, largest);
}

/* An inbox grows while the client fills it, and makes do with what it has when memory is short. */
static enum reserve_result reserve_piece(struct body *body)
{
    uint64_t wanted =
        MIN(MAX(4 * MAX(body->piece.size, body->inbox.size), FIRST_BYTES), BODY_PIECE_BYTES);

    if (body->length != HEAD_LENGTH_UNKNOWN)
        wanted = MIN(wanted, (uint64_t)body->length);
    if (buffer_grow_to(&body->inbox, wanted) || body->inbox.capacity > 0)
        return RESERVE_DONE;
    return grow_small(body, MIN(wanted, FIRST_BYTES));
}

enum reserve_result reserve_body(struct exchange *exchange)
{
    struct body *body = &exchange->body;

    if (body->has_ended || body->length == 0)
        return RESERVE_DONE;
    if (body->is_streamed)
        return reserve_piece(body);
    return body->length == HEAD_LENGTH_UNKNOWN ? reserve_unknown(exchange)
                                               : reserve_declared(exchange);
}

void reserve_end(struct exchange *exchange)
{
    struct exchanges *all = exchange->wire->all;

    if (all->favourite == exchange)
        all->favourite = NULL;
}

bool reserve_fills_share(const struct exchange *exchange)
{
    size_t share = share_of(exchange);
    size_t held = exchange->body.inbox.capacity + exchange->request.account.credit;

    return held + OVERHEAD_BYTES >= share - share / 16;
}

bool reserve_starves_handler(const struct exchange *exchange)
{
    const struct budget *account = &exchange->request.account;
    size_t share = budget_share_bytes(exchange->has_replied ? account : account->whole);
    size_t taken = exchange->body.piece.capacity + OVERHEAD_BYTES;

    return body_is_large(&exchange->body) && account->refused > share - MIN(taken, share);
}
