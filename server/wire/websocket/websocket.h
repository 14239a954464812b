/* WebSocket (RFC 6455), from the end of the 101 that accepted it. */
#ifndef SERVER_WIRE_WEBSOCKET_WEBSOCKET_H
#define SERVER_WIRE_WEBSOCKET_WEBSOCKET_H

#include "server/exchange/exchange.h"
#include "server/net/connection.h"

/* A connection that switches to it brings the upgraded exchange as its `session`. That holds the
 * connection, and the head of its output has been sent.
 *
 * NULL for lack of memory. Once `all` is closed, free() undoes it. */
struct protocol *websocket_new(struct exchanges *all);

#endif
