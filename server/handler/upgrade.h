/* WebSocket's opening handshake (RFC 6455, 4.2). */
#ifndef SERVER_HANDLER_UPGRADE_H
#define SERVER_HANDLER_UPGRADE_H

#include "proto/http_head.h"
#include "server/handler/request.h"

/* Whether the client asks for a WebSocket, and its route takes them. */
static inline bool upgrade_is_asked(const struct request_input *input)
{
    return input->head.asks_for_websocket && (input->route->flags & TPOOLD_WEBSOCKET) != 0;
}

/* Why such a request must not reach its handler; NULL if it may. */
const struct http_error *upgrade_check(const struct request_input *input);

#endif
