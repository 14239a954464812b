/* Reads a request's body, by its length or in chunks, into its exchange. What an exchange has not
 * taken when it ends is read and dropped, so that the connection can go on. */
#ifndef SERVER_WIRE_HTTP1_BODY_H
#define SERVER_WIRE_HTTP1_BODY_H

#include "server/wire/http1/session.h"

/* For the session's last exchange, whose head was `head`. Gives it what came with that. */
void http1_body_begin(struct session *session, const struct http_head *head);

/* Once the exchange wants its body, makes "100 Continue" the next output if that is owed. */
void http1_body_invite(struct session *session);

/* Under INPUT_BODY. */
enum progress http1_body_read(struct session *session);

/* The receiver has ended. Whether the rest of the body can be dropped; if not, close. */
bool http1_body_give_up(struct session *session);

extern const struct http_error http1_cut_short;

#endif
