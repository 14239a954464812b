/* The replies that the server makes itself, when a request is not served. Each names its reason and
 * its cause. */
#ifndef SERVER_EXCHANGE_REFUSAL_REPLY_H
#define SERVER_EXCHANGE_REFUSAL_REPLY_H

#include "server/exchange/state.h"

/* For the exchange's refusal. `has_run`: its handler may have, so that a retry is not safe. NULL
 * for lack of memory. */
struct reply *refusal_reply_new(const struct exchange *exchange, bool has_run);

/* Takes NULL too. */
void refusal_reply_free(struct reply *reply);

#endif
