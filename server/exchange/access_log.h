/* A request's line in the access log. */
#ifndef SERVER_EXCHANGE_ACCESS_LOG_H
#define SERVER_EXCHANGE_ACCESS_LOG_H

#include "server/exchange/state.h"

/* On the loop. `reason` is NULL if the request was served. */
void access_log_write(const struct exchange *exchange, const struct exchange_outcome *outcome,
                      const char *reason);

#endif
