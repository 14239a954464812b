#include "server/exchange/body.h"

#define FIRST_BYTES ((size_t)4096)

/* Less room than this is not worth a read. */
#define LEAST_ROOM_BYTES ((size_t)1024)

void body_init(struct body *body, struct budget *uploads)
{
    *body = (struct body){
        .inbox.budget = uploads,
        .piece.budget = uploads,
        .trailers.budget = uploads,
    };
}

void body_recycle(struct body *body)
{
    struct buffer last = body->piece;

    /* So that whole bodies, which cross once, always use the same buffer. */
    if (last.data != NULL) {
        body->piece = body->inbox;
        body->inbox = last;
        buffer_free(&body->piece);
    }
    buffer_recycle(&body->inbox);
    buffer_recycle(&body->trailers);
    body->received = 0;
    body->has_ended = false;
}

void body_free(struct body *body)
{
    buffer_free(&body->inbox);
    buffer_free(&body->piece);
    buffer_free(&body->trailers);
}

static enum body_room grow_small(struct buffer *inbox, size_t capacity)
{
    return buffer_grow_to(inbox, capacity) ? BODY_HAS_ROOM : BODY_NO_MEMORY;
}

/* Grows only if `beside` bytes are left for others. */
static bool grow_large(struct buffer *inbox, size_t capacity, size_t beside)
{
    size_t room = budget_room(inbox->budget);

    return capacity <= inbox->capacity ||
           (beside <= room && capacity - inbox->capacity <= room - beside &&
            buffer_grow_to(inbox, capacity));
}

static enum body_room reserve_declared(struct body *body, size_t extra)
{
    size_t share = budget_share_bytes(body->inbox.budget);
    uint64_t length = (uint64_t)body->length;

    if (length <= BUDGET_SMALL_BYTES)
        return grow_small(&body->inbox, length);
    if (extra > share || length > share - extra)
        return BODY_NEVER_FITS;
    return grow_large(&body->inbox, length, extra) ? BODY_HAS_ROOM : BODY_MUST_WAIT;
}

/* Bodies of unknown length could fill the budget between them, each half received. So they double
 * only while that leaves headroom for one of them, the favoured one, to reach its limit. */
static enum body_room reserve_unknown(struct body *body, size_t extra)
{
    struct buffer *inbox = &body->inbox;
    size_t share = budget_share_bytes(inbox->budget);
    size_t most = share - MIN(extra, share);
    size_t wanted =
        MAX(2 * inbox->capacity, body->is_announced ? 2 * BUDGET_SMALL_BYTES : FIRST_BYTES);

    if (inbox->capacity - inbox->size >= LEAST_ROOM_BYTES &&
        (!body->is_announced || body_is_large(body)))
        return BODY_HAS_ROOM;
    if (wanted <= BUDGET_SMALL_BYTES)
        return grow_small(inbox, wanted);
    if (inbox->capacity >= most)
        return inbox->size < inbox->capacity ? BODY_HAS_ROOM : BODY_NEVER_FITS;

    /* Past the limit there is only framing, which a route may want kept. */
    size_t largest = MIN(body->limit, most) + 2 * LEAST_ROOM_BYTES;
    if (largest <= BUDGET_SMALL_BYTES && inbox->capacity < largest)
        return grow_small(inbox, largest);
    wanted = MIN(wanted, inbox->capacity < largest ? MIN(most, largest) : most);
    if (!body->is_favoured)
        return grow_large(inbox, wanted, MIN(largest, share / 2) + extra) ? BODY_HAS_ROOM
                                                                          : BODY_MUST_WAIT;

    size_t room = budget_room(inbox->budget);
    size_t possible = inbox->capacity + room - MIN(extra, room);
    return possible > inbox->capacity && grow_large(inbox, MIN(wanted, possible), extra)
               ? BODY_HAS_ROOM
               : BODY_MUST_WAIT;
}

/* An inbox grows with the body, and makes do with what it has when memory is short. */
static enum body_room reserve_piece(struct body *body)
{
    struct buffer *inbox = &body->inbox;
    uint64_t wanted = MIN(MAX(4 * body->received, FIRST_BYTES), BODY_PIECE_BYTES);

    if (body->length != HEAD_LENGTH_UNKNOWN)
        wanted = MIN(wanted, (uint64_t)body->length);
    if (buffer_grow_to(inbox, wanted) || inbox->capacity > 0)
        return BODY_HAS_ROOM;
    return grow_small(inbox, MIN(wanted, FIRST_BYTES));
}

enum body_room body_make_room(struct body *body, size_t extra)
{
    if (body->has_ended || body->length == 0)
        return BODY_HAS_ROOM;
    if (body->is_streamed)
        return reserve_piece(body);
    return body->length == HEAD_LENGTH_UNKNOWN ? reserve_unknown(body, extra)
                                               : reserve_declared(body, extra);
}

size_t body_wanted(const struct body *body)
{
    size_t room = body->inbox.capacity - body->inbox.size;

    if (body->has_ended)
        return 0;
    if (body->length == HEAD_LENGTH_UNKNOWN)
        return room;
    return MIN(room, (uint64_t)body->length - body->received);
}

bool body_add(struct body *body, struct span bytes)
{
    struct buffer *inbox = &body->inbox;

    if (inbox->data != NULL && bytes.data == inbox->data + inbox->size)
        inbox->size += bytes.size;
    else if (!buffer_append(inbox, bytes.data, bytes.size))
        return false;
    body->received += bytes.size;
    return true;
}

void body_hand_over(struct body *body, struct request_input *input)
{
    if (input->unread.size > 0 || input->is_complete)
        return;

    if (body->inbox.size > 0) {
        struct buffer taken = body->piece;
        body->piece = body->inbox;
        body->inbox = taken;
        buffer_clear(&body->inbox);
        input->unread = (struct span){body->piece.data, body->piece.size};
    }
    input->is_complete = body->has_ended;
    if (body->has_ended)
        input->trailers = (struct span){body->trailers.data, body->trailers.size};
}
