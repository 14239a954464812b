/* The calls by which a wire gives an upgraded exchange its messages, on the loop. They take the
 * place of exchange.h's calls for a body, and any of them may refuse the exchange.
 *
 * The inbox holds either small messages, which cross the pool together, or one that arrives in
 * parts. A large one gets its room as a body does, but waits for it where a body is refused. */
#ifndef SERVER_EXCHANGE_INBOX_H
#define SERVER_EXCHANGE_INBOX_H

#include <sys/uio.h>

#include "server/exchange/state.h"

/* More than the answer to one message is likely to need. */
#define INBOX_MAX_STEPS_UNREAD 10000

/* `size` may be HEAD_LENGTH_UNKNOWN. With `is_at_hand`, the wire promises to end or drop the
 * message before any other call. False if it must wait for the handler: try again after `wake` or
 * exchange_written. */
bool inbox_begin(struct exchange *exchange, enum tpoold_message_type type, int64_t size,
                 bool is_at_hand);

/* Where the message's next bytes go. Empty while it waits for room, and then `wake` follows. */
struct iovec inbox_space(struct exchange *exchange);

/* That many have been put there. */
void inbox_add(struct exchange *exchange, size_t size);

void inbox_end(struct exchange *exchange);

/* Forgets the message that has begun, if one has. */
void inbox_drop(struct exchange *exchange);

/* Sends the whole messages across the pool, if a step waits for them, and says whether it did. */
bool inbox_offer(struct exchange *exchange);

static inline bool inbox_lacks_room(const struct exchange *exchange)
{
    return exchange->waits_for_room;
}

/* Whether a step waits for a message; and whether one is in the pool with some. */
static inline bool inbox_is_awaited(const struct exchange *exchange)
{
    return (exchange->awaits & EXCHANGE_INPUT) != 0;
}

static inline bool inbox_is_being_read(const struct exchange *exchange)
{
    return exchange->is_lent && exchange->since_read == 0;
}

/* Whether the handler has taken too many steps since it last read. */
static inline bool inbox_is_neglected(const struct exchange *exchange)
{
    return exchange->since_read >= INBOX_MAX_STEPS_UNREAD;
}

/* Whether the handler has ever asked for a message, as far as the loop can know. */
static inline bool inbox_has_reader(const struct exchange *exchange)
{
    return exchange->is_lent ? exchange->had_read : exchange->request.state.has_read;
}

/* Whether no step is running, and the handler has had every message or has never asked for one. */
bool inbox_is_settled(const struct exchange *exchange);

#endif
