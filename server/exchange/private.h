/* What this folder's files share. They call one another only downwards:
 *
 *   exchanges.c  all of a listener class's, and the making of one
 *   exchange.c   the machine of one's life
 *   run.c        its crossing, on a pool thread
 *   outcome.c    what became of it
 *   refusal.c    the server's own reply
 *   room.c       its memory
 */
#ifndef SERVER_EXCHANGE_PRIVATE_H
#define SERVER_EXCHANGE_PRIVATE_H

#include "server/exchange/exchange.h"
#include "server/stats/record.h"

/* exchange.c: the callbacks of its alarm, of its subscriber, and of the alarm for room. */

alarm_ring_t exchange_on_timer;
void exchange_on_news(struct subscriber *subscriber);
alarm_ring_t exchanges_on_room;

/* run.c: an item's `run`, for its exchange and any that follow it in a batch. */

void run_item(struct item *item);

/* outcome.c. Probes and admin requests are left out. */

/* Only under --record. */
void outcome_note_arrival(struct exchange *exchange);
void outcome_note_body(struct exchange *exchange, struct span bytes);

/* Before the wire is given any output. The record takes it that this will reach the client, and so
 * has a request before its client can ask. outcome_count corrects that if need be. */
void outcome_note_output(struct exchange *exchange);

/* Once, when the last byte has been sent, or none will be. A refusal comes before `end`. */
void outcome_count(struct exchange *exchange, enum record_outcome end);

/* Once, when no thread has it any more, which for a request that was given up on may be much
 * later. */
void outcome_count_times(const struct exchange *exchange);

/* refusal.c */

/* For the exchange's refusal. `has_run`: its handler may have, so that a retry is not safe. NULL
 * for lack of memory. */
struct reply *refusal_reply_new(const struct exchange *exchange, bool has_run);
void refusal_reply_free(struct reply *reply);

#endif
