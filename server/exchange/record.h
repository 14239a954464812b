/* Tells the counters and the access log what became of a request. Probes and admin requests are
 * left out. Each is called once for an exchange, on the loop. */
#ifndef SERVER_EXCHANGE_RECORD_H
#define SERVER_EXCHANGE_RECORD_H

#include "server/exchange/state.h"

/* Unless the request was refused, which comes first. */
enum record_end {
    RECORD_WHOLE,
    RECORD_CUT, /* by its handler: a fault, or a failure in mid-reply */
    RECORD_CANCELLED,
};

/* When the last byte has been sent, or none will be. */
void record_outcome(const struct exchange *exchange, enum record_end end);

/* When no thread has it any more, which for a request that was given up on may be much later. */
void record_times(const struct exchange *exchange);

#endif
