/* A module's own protocol, on --tcp. The module says where each message ends, and each is the body
 * of one exchange. The next is read when the last is answered, so replies leave in order. */
#ifndef SERVER_WIRE_TCP_MESSAGES_H
#define SERVER_WIRE_TCP_MESSAGES_H

#include "server/exchange/exchange.h"
#include "server/net/connection.h"

/* NULL for lack of memory. free() undoes it, after exchanges_close. */
struct protocol *tcp_messages_new(struct exchanges *all, tpoold_server_t *module);

#endif
