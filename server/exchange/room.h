/* Shares --max-buffered among requests' bodies and large replies, so that what is admitted can
 * finish. Only the loop's thread calls these.
 *
 * A holder is an exchange with a large body or reply. One that finds no room becomes a waiter, and
 * its case is decided later in the pass, as that may end other connections. */
#ifndef SERVER_EXCHANGE_ROOM_H
#define SERVER_EXCHANGE_ROOM_H

#include "server/exchange/state.h"

enum room_answer {
    ROOM_GRANTED,
    ROOM_LATER, /* it has become a waiter, and its wire's `wake` follows */
    ROOM_DENIED,
    ROOM_NEVER, /* it could not fit even alone */
};

static inline bool room_is_held(const struct exchange *exchange)
{
    return exchange->room >= ROOM_HELD;
}

static inline bool room_is_awaited(const struct exchange *exchange)
{
    return exchange->room == ROOM_AWAITED || exchange->room == ROOM_MORE_AWAITED;
}

/* Makes room in the inbox for the bytes to come: all of them, if their number is known and they are
 * to be held. A large body also brings credit, on which its handler draws first. */
enum room_answer room_reserve(struct exchange *exchange);

/* Gives back what it had reserved beyond its size. */
void room_note_body_end(struct exchange *exchange);

/* Makes it a holder, if it is not one, and gives its client a fresh start. */
void room_hold(struct exchange *exchange);

/* A step has made output; or it could not, for lack of memory. */
static inline void room_note_reply(struct exchange *exchange)
{
    const struct reply *reply = &exchange->request.reply;

    if (room_is_held(exchange) ? reply->has_head : reply->body.capacity > BUDGET_SMALL_BYTES)
        room_hold(exchange);
}

void room_note_shortage(struct exchanges *all);

/* For a step that lacked memory: whether a large body leaves too little for what the handler asked,
 * even with no other request in the process. */
bool room_starves_handler(const struct exchange *exchange);

/* Its client has sent or taken more. */
void room_note_pace(struct exchange *holder);

static inline void room_note_progress(struct exchange *exchange)
{
    if (room_is_held(exchange))
        room_note_pace(exchange);
}

void room_stop_waiting(struct exchange *exchange);
void room_stop_growing(struct exchange *exchange);
void room_stop_holding(struct exchange *exchange);

/* All of those, for an exchange that needs no more room. */
static inline void room_leave(struct exchange *exchange)
{
    if (exchange->body.length != 0)
        room_stop_growing(exchange);
    if (room_is_held(exchange))
        room_stop_holding(exchange);
}

/* When room_alarm rings: the next exchange for the caller to act on, or NULL. It is a waiter with
 * its answer, or a holder that is now ROOM_GIVEN_UP. */
struct exchange *room_decide(struct exchanges *all, enum room_answer *answer, uint64_t now_ns);

#endif
