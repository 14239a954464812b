/* How much of --max-buffered a request's body is given, and its handler beside it. Only the loop's
 * thread calls these. */
#ifndef SERVER_EXCHANGE_RESERVE_H
#define SERVER_EXCHANGE_RESERVE_H

#include "server/exchange/state.h"

enum reserve_result {
    RESERVE_DONE,
    RESERVE_MUST_WAIT, /* for other large bodies or replies to end */
    RESERVE_NO_MEMORY,
    RESERVE_NEVER, /* it could not fit even alone */
};

/* Makes room in the inbox for the bytes to come: all of them, if their number is known and they are
 * to be held. A large body also brings credit, on which its handler draws first. */
enum reserve_result reserve_body(struct exchange *exchange);

/* The body will grow no more. */
void reserve_end(struct exchange *exchange);

/* Whether it has all but filled the share of uploads by itself. */
bool reserve_fills_share(const struct exchange *exchange);

/* For a step that lacked memory: whether a large body leaves too little for what the handler asked,
 * even with no other request in the process. */
bool reserve_starves_handler(const struct exchange *exchange);

#endif
