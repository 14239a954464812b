#include "server/exchange/inbox.h"

#include "server/base/spare_buffers.h"
#include "server/exchange/life.h"
#include "server/exchange/room.h"
#include "server/handler/message.h"

#define FIRST_BYTES ((size_t)256)

static void refuse(struct exchange *exchange, enum reserve_result room)
{
    static const struct exchange_refusal never_fits = {
        REFUSAL_TOO_LARGE, 413, "the message could never fit in --max-buffered"};

    life_refuse(exchange, room == RESERVE_NO_MEMORY ? exchange_no_memory : never_fits, REPLY_CUT);
}

/* Never beyond the size of a small holder. */
static bool reserve_small(struct exchange *exchange, size_t more)
{
    struct buffer *inbox = &exchange->body.inbox;

    spare_buffers_take(&exchange->wire->all->message_buffers, inbox);

    size_t needed = inbox->size + more;
    size_t wanted = MIN(MAX(needed, MAX(FIRST_BYTES, 4 * inbox->capacity)), BUDGET_SMALL_BYTES);

    return needed <= inbox->capacity || buffer_grow_to(inbox, wanted) ||
           (spares_free(exchange->wire->all->spares) && buffer_grow_to(inbox, wanted));
}

bool inbox_begin(struct exchange *exchange, enum tpoold_message_type type, int64_t size,
                 bool is_at_hand)
{
    struct body *body = &exchange->body;
    uint64_t total = (uint64_t)size + MESSAGE_EXTRA_BYTES;
    bool joins = is_at_hand && total <= BUDGET_SMALL_BYTES;

    if (joins ? body->inbox.size + total > BUDGET_SMALL_BYTES
              : body->inbox.size > 0 || exchange->is_holder)
        return false;
    if (!reserve_small(exchange, joins ? total : MESSAGE_EXTRA_BYTES)) {
        refuse(exchange, RESERVE_NO_MEMORY);
        return false;
    }

    if (!joins)
        body->length = size == HEAD_LENGTH_UNKNOWN ? size : (int64_t)MIN(total, INT64_MAX);
    body->arriving = type;
    body->message_at = (uint16_t)body->inbox.size;
    body->inbox.size += sizeof(struct message_prefix);
    return true;
}

/* The last byte of the inbox is kept for the message's NUL. */
struct iovec inbox_space(struct exchange *exchange)
{
    struct buffer *inbox = &exchange->body.inbox;
    enum reserve_result room = exchange->body.length == 0 ? RESERVE_DONE : room_reserve(exchange);
    size_t size = inbox->capacity - inbox->size - 1;

    if (room == RESERVE_DONE && size > 0)
        return (struct iovec){inbox->data + inbox->size, size};
    if (room != RESERVE_MUST_WAIT)
        refuse(exchange, room);
    return (struct iovec){NULL, 0};
}

void inbox_add(struct exchange *exchange, size_t size)
{
    exchange->body.inbox.size += size;
    exchange->body.received += size;
    if (exchange->is_holder && exchange->body.length != 0)
        room_note_progress(exchange, size);
}

static void stop_arriving(struct exchange *exchange)
{
    if (exchange->body.length != 0)
        room_note_body_end(exchange);
    exchange->body.length = 0;
    exchange->body.arriving = TPOOLD_NO_MESSAGE;
}

void inbox_end(struct exchange *exchange)
{
    struct body *body = &exchange->body;
    struct buffer *inbox = &body->inbox;
    struct message_prefix prefix = {inbox->size - body->message_at - sizeof(prefix),
                                    body->arriving};

    memcpy(inbox->data + body->message_at, &prefix, sizeof(prefix));
    inbox->data[inbox->size++] = '\0';
    stop_arriving(exchange);
    stats_add(&exchange_service(exchange)->counters->messages_in, 1);
}

void inbox_drop(struct exchange *exchange)
{
    if (exchange->body.arriving != TPOOLD_NO_MESSAGE) {
        exchange->body.inbox.size = exchange->body.message_at;
        stop_arriving(exchange);
    }
}

bool inbox_offer(struct exchange *exchange)
{
    if (!inbox_is_awaited(exchange) || !body_has_news(&exchange->body, &exchange->request.input))
        return false;
    life_note(exchange, EXCHANGE_INPUT);
    return true;
}

bool inbox_is_settled(const struct exchange *exchange)
{
    const struct tpoold_request *request = &exchange->request;

    return !exchange->is_lent &&
           (!request->state.has_read || !body_has_news(&exchange->body, &request->input));
}
