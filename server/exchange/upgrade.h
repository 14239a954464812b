/* WebSocket's opening handshake (RFC 6455, 4.2). */
#ifndef SERVER_EXCHANGE_UPGRADE_H
#define SERVER_EXCHANGE_UPGRADE_H

#include "server/exchange/state.h"
#include "server/route/route.h"

/* Whether the client asks for a WebSocket, and its route takes them. */
static inline bool upgrade_is_asked(const struct request_input *input)
{
    return input->head.asks_for_websocket && (input->route->flags & TPOOLD_WEBSOCKET) != 0;
}

/* Why such a request must not reach its handler; NULL if it may. */
const struct exchange_refusal *upgrade_check(const struct exchange *exchange);

#endif
