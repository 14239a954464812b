#include "server/exchange/body.h"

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
    body->has_messages = false;
    body->is_partial = false;
}

void body_free(struct body *body)
{
    buffer_free(&body->inbox);
    buffer_free(&body->piece);
    buffer_free(&body->trailers);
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

void body_fit_to_pace(struct body *body)
{
    if (body->piece.size > BUDGET_SMALL_BYTES)
        return;
    buffer_recycle(&body->piece);
    buffer_recycle(&body->inbox);
}

void body_move_to_piece(struct body *body, struct request_input *input)
{
    struct buffer taken = body->piece;

    if (input->unread.size == 0) {
        body->piece = body->inbox;
        body->inbox = taken;
    } else if (body->has_messages || taken.size + body->inbox.size > BUDGET_SMALL_BYTES ||
               !buffer_append(&body->piece, body->inbox.data, body->inbox.size)) {
        return;
    }
    buffer_clear(&body->inbox);
    input->unread = buffer_span(&body->piece);
}
