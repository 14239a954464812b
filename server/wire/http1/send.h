/* Writes what a session's exchanges have to say, in order, and acts on how each reply ends. */
#ifndef SERVER_WIRE_HTTP1_SEND_H
#define SERVER_WIRE_HTTP1_SEND_H

#include "server/wire/http1/session.h"

static inline bool http1_has_output(const struct session *session)
{
    return session->is_flushing || session->ahead.iov_len > 0 ||
           (session->first != NULL && exchange_output(&session->first->exchange) != NULL);
}

/* When there is output. */
enum progress http1_send(struct session *session);

#endif
