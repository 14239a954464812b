/* Shares --max-buffered among large bodies and replies, so that what is admitted can finish.
 *
 * A holder is an exchange with a large body or reply. One that finds no room becomes a waiter, and
 * its case is decided later in the pass, as that may end other connections. Only the loop's thread
 * calls these. */
#ifndef SERVER_EXCHANGE_ROOM_H
#define SERVER_EXCHANGE_ROOM_H

#include "server/exchange/reserve.h"

/* As reserve_body. On RESERVE_MUST_WAIT the exchange has become a waiter. */
enum reserve_result room_reserve(struct exchange *exchange);

/* Gives back what it had reserved beyond its size. */
void room_note_body_end(struct exchange *exchange);

/* A step has made output; or it could not, for lack of memory. */
void room_note_reply(struct exchange *exchange);
void room_note_shortage(struct exchanges *all);

/* A holder's client has sent or taken this many bytes. */
void room_note_progress(struct exchange *exchange, size_t bytes);

void room_stop_waiting(struct exchange *exchange);
void room_stop_holding(struct exchange *exchange);

/* Both of those, for an exchange that needs no more room. */
void room_leave(struct exchange *exchange);

enum room_verdict {
    ROOM_GRANTED,
    ROOM_DENIED,
    ROOM_NEVER, /* it has all but filled the share of uploads by itself */
    ROOM_GIVE_WAY,
};

/* When room_alarm rings: the next exchange for the caller to act on, or NULL. */
struct exchange *room_decide(struct exchanges *all, enum room_verdict *verdict);

#endif
