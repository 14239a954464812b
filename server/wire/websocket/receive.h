/* Reads a client's frames: messages go to the exchange's inbox, and control frames are answered. */
#ifndef SERVER_WIRE_WEBSOCKET_RECEIVE_H
#define SERVER_WIRE_WEBSOCKET_RECEIVE_H

#include "server/wire/websocket/session.h"

/* Makes one read at most. */
enum progress websocket_receive(struct websocket_session *session);

#endif
