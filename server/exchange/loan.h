/* Lends an exchange to the pool for one crossing, by way of its route's limit if it has one. For
 * life.c. */
#ifndef SERVER_EXCHANGE_LOAN_H
#define SERVER_EXCHANGE_LOAN_H

#include "server/exchange/state.h"

/* In an item of its own. */
void loan_submit(struct exchange *exchange, const struct item_type *type);

/* In the item of `leader`. */
void loan_begin(struct exchange *exchange, struct exchange *leader);

bool loan_waits_for_route(const struct exchange *exchange);

/* Takes back a leader that no thread has. If it can, loan_end must follow. */
bool loan_withdraw(struct exchange *exchange);

/* Returns the next in its batch. */
struct exchange *loan_end(struct exchange *exchange);

#endif
