/* One crossing of an exchange, and of any that follow it in a batch. This is all that a pool thread
 * runs of it. */
#ifndef SERVER_EXCHANGE_RUN_H
#define SERVER_EXCHANGE_RUN_H

#include "server/exchange/state.h"

/* The `run` of an exchange's item, which has been started. */
void run_item(struct item *item);

#endif
