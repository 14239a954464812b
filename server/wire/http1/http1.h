/* HTTP/1.0 and 1.1 over a connection. */
#ifndef SERVER_WIRE_HTTP1_HTTP1_H
#define SERVER_WIRE_HTTP1_HTTP1_H

#include "server/exchange/exchange.h"
#include "server/net/connection.h"

/* The protocols that a connection may switch to. NULL: it may not. */
struct http1_successors {
    struct protocol *http2;
    struct protocol *websocket;
};

/* NULL for lack of memory. Once `all` is closed, free() undoes it. */
struct protocol *http1_new(struct exchanges *all, struct http1_successors successors);

#endif
