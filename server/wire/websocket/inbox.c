/* The calls by which a wire gives an upgraded exchange its messages, on the loop. They take the
 * place of exchange.h's calls for a body, and any of them may refuse the exchange.
 *
 * The inbox holds either small messages, which cross the pool together, or one that arrives in
 * parts. A large one gets its room as a body does, but waits for it where a body is refused. */
#include "server/wire/websocket/session.h"

#include "server/base/clock.h"
#include "server/base/spares.h"
#include "server/handler/message.h"
#include "server/handler/step.h"

#define FIRST_BYTES ((size_t)256)

/* After this long, a crossing starts on no further message, unless its route is quick. So a slow
 * handler holds back neither its earlier answers nor the queue. */
#define MESSAGES_NS NS_PER_MS

static struct spares *spare_buffers_of(const struct exchange *exchange)
{
    return &CONTAINER_OF(exchange->wire, struct websocket, wire.exchanges)->buffers;
}

/* ---- Filling it ---- */

static void refuse(struct exchange *exchange, enum room_answer room)
{
    static const struct exchange_refusal never_fits = {
        REFUSAL_TOO_LARGE, 413, "the message could never fit in --max-buffered"};

    exchange_refuse(exchange, room == ROOM_DENIED ? exchange_no_memory : never_fits);
}

/* Never beyond the size of a small holder. */
static bool reserve_small(struct exchange *exchange, size_t more)
{
    struct buffer *inbox = &exchange->body.inbox;

    spare_buffers_take(spare_buffers_of(exchange), inbox);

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
              : body->inbox.size > 0 || room_is_held(exchange))
        return false;
    if (!reserve_small(exchange, joins ? total : MESSAGE_EXTRA_BYTES)) {
        refuse(exchange, ROOM_DENIED);
        return false;
    }

    if (!joins)
        body->length = size == HEAD_LENGTH_UNKNOWN ? size : (int64_t)MIN(total, INT64_MAX);
    body->is_partial = true;
    websocket_exchange_of(exchange)->arriving = type;
    websocket_exchange_of(exchange)->message_at = body->inbox.size;
    body->inbox.size += sizeof(struct message_prefix);
    return true;
}

/* The last byte of the inbox is kept for the message's NUL. */
struct iovec inbox_space(struct exchange *exchange)
{
    struct buffer *inbox = &exchange->body.inbox;
    enum room_answer room = exchange->body.length == 0 ? ROOM_GRANTED : room_reserve(exchange);
    size_t size = inbox->capacity - inbox->size - 1;

    if (room == ROOM_GRANTED && size > 0)
        return (struct iovec){inbox->data + inbox->size, size};
    if (room != ROOM_LATER)
        refuse(exchange, room);
    return (struct iovec){NULL, 0};
}

void inbox_add(struct exchange *exchange, size_t size)
{
    exchange->body.inbox.size += size;
    exchange->body.received += size;
    room_note_progress(exchange);
}

static void stop_arriving(struct exchange *exchange)
{
    if (exchange->body.length != 0)
        room_note_body_end(exchange);
    exchange->body.length = 0;
    exchange->body.is_partial = false;
}

void inbox_end(struct exchange *exchange)
{
    struct body *body = &exchange->body;
    struct buffer *inbox = &body->inbox;
    struct message_prefix prefix = {inbox->size - websocket_exchange_of(exchange)->message_at -
                                        sizeof(prefix),
                                    websocket_exchange_of(exchange)->arriving};

    memcpy(inbox->data + websocket_exchange_of(exchange)->message_at, &prefix, sizeof(prefix));
    inbox->data[inbox->size++] = '\0';
    stop_arriving(exchange);
    stats_add(&exchange_service(exchange)->counters->messages_in, 1);
}

void inbox_drop(struct exchange *exchange)
{
    if (exchange->body.is_partial) {
        exchange->body.inbox.size = websocket_exchange_of(exchange)->message_at;
        stop_arriving(exchange);
    }
}

bool inbox_offer(struct exchange *exchange)
{
    if (!exchange_awaits_input(exchange) ||
        !body_has_news(&exchange->body, &exchange->request.input))
        return false;
    wire_submit(exchange);
    return true;
}

bool inbox_is_settled(const struct exchange *exchange)
{
    const struct tpoold_request *request = &exchange->request;

    return !exchange_is_lent(exchange) &&
           (!request->state.has_read || !body_has_news(&exchange->body, &request->input));
}

/* ---- Around a step ---- */

static bool takes_next_message(const struct tpoold_request *request)
{
    return request->next.reads && request->input.unread.size > 0 &&
           reply_size(&request->reply) < BUDGET_SMALL_BYTES &&
           ((request->input.route->flags & TPOOLD_QUICK) != 0 ||
            clock_now_ns() - request->input.started_ns < MESSAGES_NS);
}

/* Only a crossing that begins with a read takes messages, as the loop knows by that whether the
 * handler is still reading. */
bool inbox_run_steps(struct tpoold_request *request)
{
    bool reads = request->next.reads;
    bool had_memory = step_run(request);

    while (had_memory && reads && takes_next_message(request))
        had_memory = step_run_more(request);
    return had_memory;
}

/* A message is new work, and takes its turn. */
enum crossing inbox_before_step(struct exchange *exchange)
{
    struct websocket_exchange *own = websocket_exchange_of(exchange);
    struct tpoold_request *request = &exchange->request;

    own->since_read = request->next.reads ? 0 : MIN(own->since_read + 1, UINT16_MAX);
    own->had_read = request->state.has_read;
    spare_buffers_take(spare_buffers_of(exchange), &request->reply.body);
    return request->next.reads ? CROSSING_INPUT : CROSSING_STEP;
}

/* It may now be quiet for hours. */
void inbox_after_step(struct exchange *exchange)
{
    struct spares *spares = spare_buffers_of(exchange);

    if (exchange->request.reply.has_head) {
        step_free_reply(&exchange->request);
        buffer_free(&exchange->framed);
    }
    spare_buffers_put(spares, &exchange->request.reply.body);
    if (exchange->request.input.unread.size == 0)
        spare_buffers_put(spares, &exchange->body.piece);
    if (exchange->body.inbox.size == 0 && exchange->body.inbox.data != NULL)
        spare_buffers_put(spares, &exchange->body.inbox);
    if (room_is_held(exchange) && !body_is_large(&exchange->body))
        room_stop_holding(exchange);
}
