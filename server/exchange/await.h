/* Starts and stops the events that an exchange awaits. For life.c. */
#ifndef SERVER_EXCHANGE_AWAIT_H
#define SERVER_EXCHANGE_AWAIT_H

#include "server/exchange/state.h"

/* Whether the next step has nothing to wait for. */
bool await_is_over(const struct exchange *exchange);

/* Whatever the next step asked for. False for lack of memory. */
bool await_next(struct exchange *exchange, alarm_ring_t *on_timer);

void await_timer(struct exchange *exchange, alarm_ring_t *on_timer, uint64_t delay_ns);
void await_nothing(struct exchange *exchange);

#endif
