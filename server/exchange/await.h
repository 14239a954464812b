/* Starts and stops the events that an exchange awaits. For life.c. */
#ifndef SERVER_EXCHANGE_AWAIT_H
#define SERVER_EXCHANGE_AWAIT_H

#include "server/exchange/state.h"

/* Whether the next step has nothing to wait for. */
bool await_is_over(const struct exchange *exchange);

/* Awaits whatever the next step asked for; or only a delay. False for lack of memory. */
bool await_next(struct exchange *exchange, event_callback_fn on_timer);

bool await_timer(struct exchange *exchange, event_callback_fn callback, uint64_t delay_ns);
void await_nothing(struct exchange *exchange);

#endif
