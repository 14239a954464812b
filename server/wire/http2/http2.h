/* HTTP/2 over a connection, on nghttp2. Each stream is one exchange. */
#ifndef SERVER_WIRE_HTTP2_HTTP2_H
#define SERVER_WIRE_HTTP2_HTTP2_H

#include "server/exchange/exchange.h"
#include "server/net/connection.h"

/* For connection_switch, with the client's preface unread or among the leftover bytes. NULL for
 * lack of memory. */
struct protocol *http2_new(struct exchanges *all);

/* Once `all` is closed. Takes NULL too. */
void http2_free(struct protocol *protocol);

#endif
