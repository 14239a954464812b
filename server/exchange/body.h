/* A request's body on its way from the wire to the handler. The loop fills the inbox, and swaps it
 * with the step's piece as the request crosses the pool, so neither side needs a lock. Only the
 * loop's thread calls these. */
#ifndef SERVER_EXCHANGE_BODY_H
#define SERVER_EXCHANGE_BODY_H

#include "server/base/macros.h"
#include "server/handler/request.h"

/* The most that a step of a streamed body is given, unless a wire adds more than was wanted. */
#define BODY_PIECE_BYTES ((size_t)256 * 1024)

struct body {
    /* Set for each request. */
    bool is_streamed;
    int64_t length; /* as in struct head */
    uint64_t limit;

    uint64_t received;
    bool has_ended;

    /* It is a series of messages, which the wire puts in the inbox itself. Its `length` is then
     * that of a message that arrives in parts, or 0. */
    bool has_messages;
    bool is_partial; /* the last message in the inbox is */

    struct buffer inbox;
    struct buffer piece;
    struct buffer trailers; /* field lines; the pool may read them once the body has ended */
};

void body_init(struct body *body, struct budget *uploads);

/* Readies it for another request. */
void body_recycle(struct body *body);
void body_free(struct body *body);

/* Whether it holds so much that others may have to wait for it. */
static inline bool body_is_large(const struct body *body)
{
    return !body->is_streamed &&
           MAX(body->inbox.capacity, body->piece.capacity) > BUDGET_SMALL_BYTES;
}

/* How many more bytes the inbox should take now. */
size_t body_wanted(const struct body *body);

/* `bytes` may be at the end of the inbox already. False for lack of memory. */
bool body_add(struct body *body, struct span bytes);

/* Whether a step that reads would find something new. */
static inline bool body_has_news(const struct body *body, const struct request_input *input)
{
    return input->unread.size > 0 || body->has_ended || (body->inbox.size > 0 && !body->is_partial);
}

/* For a streamed body whose step waits for more: frees large buffers, unless the last piece was
 * large too. */
void body_fit_to_pace(struct body *body);

/* The part of the next that moves bytes. */
void body_move_to_piece(struct body *body, struct request_input *input);

/* Gives the request what has arrived. If it has yet to take the last piece, only a little is added.
 */
static inline void body_hand_over(struct body *body, struct request_input *input)
{
    if (body->inbox.size > 0 && !body->is_partial)
        body_move_to_piece(body, input);
    if (body->has_ended && body->inbox.size == 0) {
        input->is_complete = true;
        input->trailers = buffer_span(&body->trailers);
    }
}

#endif
