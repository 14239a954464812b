/* Tells the counters and the access log what became of a request. Probes and admin requests are
 * left out. Each is called once for an exchange, on the loop. */
#ifndef SERVER_EXCHANGE_OUTCOME_H
#define SERVER_EXCHANGE_OUTCOME_H

#include "server/exchange/state.h"

/* Unless the request was refused, which comes first. */
enum outcome_end {
    OUTCOME_WHOLE,
    OUTCOME_CUT, /* by its handler: a fault, or a failure in mid-reply */
    OUTCOME_CANCELLED,
};

/* When the last byte has been sent, or none will be. */
void outcome_count(const struct exchange *exchange, enum outcome_end end);

/* When no thread has it any more, which for a request that was given up on may be much later. */
void outcome_count_times(const struct exchange *exchange);

#endif
