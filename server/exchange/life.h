/* The state machine of an exchange, and its crossings of the pool. It is for this folder alone, and
 * only the loop's thread calls it.
 *
 *     RECEIVING --submit--> IN_POOL --a step returns--> WAITING --last byte written--> DONE
 *                              ^                           |
 *                              +---- what it awaits comes -+
 *
 * A refusal leads from any state to WAITING, and a detach to DONE. The pool may have the exchange
 * even then, and a next step must still run; so it is freed only once it is neither attached nor
 * lent. */
#ifndef SERVER_EXCHANGE_LIFE_H
#define SERVER_EXCHANGE_LIFE_H

#include "server/exchange/state.h"

/* Lends it to the pool, for its first step or its next. That of a ROUTE_ON_LOOP runs at once. */
void life_submit(struct exchange *exchange);

/* Lends it in the item of `last`'s batch. */
void life_follow(struct exchange *exchange, struct exchange *last);

/* The `wake` of the subscribers. */
void life_note_news(struct subscriber *subscriber);

/* Makes room for more of its body, or refuses it. False unless there is room now. */
bool life_make_room(struct exchange *exchange);

/* Refuses a new request if its route is at its limit. */
bool life_refuse_if_route_is_full(struct exchange *exchange);

/* One of the events that it awaits has come. */
void life_note(struct exchange *exchange, enum exchange_event event);

/* `ending` is for a reply that has begun. */
void life_refuse(struct exchange *exchange, struct exchange_refusal refusal,
                 enum reply_ending ending);

/* Ends it as served, though its handler would go on. */
void life_finish(struct exchange *exchange);

/* With `is_counted` false, it leaves no trace. It may be freed. */
void life_detach(struct exchange *exchange, bool is_counted);

extern const struct exchange_refusal life_never_fits;

#endif
