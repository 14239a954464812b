/* Tells the counters, the access log and the record what became of a request. Probes and admin
 * requests are left out. All are called on the loop. */
#ifndef SERVER_EXCHANGE_OUTCOME_H
#define SERVER_EXCHANGE_OUTCOME_H

#include "server/exchange/state.h"
#include "server/stats/record.h"

/* Only under --record. */
void outcome_note_arrival(struct exchange *exchange);
void outcome_note_body(struct exchange *exchange, struct span bytes);

/* Before the wire is given any output. The record takes it that this will reach the client, and so
 * has a request before its client can ask. outcome_count corrects that if need be. */
void outcome_note_output(struct exchange *exchange);

/* As exchange_sent. */
void outcome_note_sent(struct exchange *exchange, size_t body_bytes);

/* Once, when the last byte has been sent, or none will be. A refusal comes before `end`. */
void outcome_count(struct exchange *exchange, enum record_outcome end);

/* Once, when no thread has it any more, which for a request that was given up on may be much
 * later. */
void outcome_count_times(const struct exchange *exchange);

#endif
