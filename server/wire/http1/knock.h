/* Finds out whether a client whose input has ended is still there.
 *
 * A close and a half-close look the same until something is written. So when the reply is not
 * ready, the bytes that it must start with are sent early: "HTTP/1.1 ", or a leading zero of the
 * next chunk's size. A client that has closed answers with a reset; any other sees an ordinary
 * reply. Where no byte is known in advance, the next write tells, or TCP's keep-alive. */
#ifndef SERVER_WIRE_HTTP1_KNOCK_H
#define SERVER_WIRE_HTTP1_KNOCK_H

#include "server/wire/http1/session.h"

/* Whether to take no notice, for now, that the client has left: its request can yet run. */
static inline bool http1_puts_off_leaving(const struct session *session)
{
    return session != NULL && session->first != NULL && session->knock != KNOCK_SENT &&
           exchange_is_in_screening(&session->first->exchange);
}

/* For a session that has an exchange, and no output. Under KNOCK_SCHEDULED the caller runs
 * DEADLINE_KNOCK, and then sets KNOCK_DUE. */
enum progress http1_knock(struct session *session);

#endif
