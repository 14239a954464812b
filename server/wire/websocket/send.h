/* Writes a session's control frames and its exchange's output, and moves the exchange on. */
#ifndef SERVER_WIRE_WEBSOCKET_SEND_H
#define SERVER_WIRE_WEBSOCKET_SEND_H

#include "server/wire/websocket/session.h"

enum progress websocket_send(struct websocket_session *session);

/* For output that has all been sent, or dropped. */
enum progress websocket_note_written(struct websocket_session *session);

#endif
