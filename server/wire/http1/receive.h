/* From a connection's bytes to submitted exchanges. */
#ifndef SERVER_WIRE_HTTP1_RECEIVE_H
#define SERVER_WIRE_HTTP1_RECEIVE_H

#include "server/wire/http1/session.h"

/* Takes one step: reads, frames a request, or submits. */
enum progress http1_receive(struct session *session);

/* Refuses the request whose head is being read. */
enum progress http1_refuse_head(struct session *session, struct exchange_refusal refusal);

#endif
