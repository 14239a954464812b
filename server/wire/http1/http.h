/* HTTP/1.1 over a connection. */
#ifndef SERVER_WIRE_HTTP1_HTTP_H
#define SERVER_WIRE_HTTP1_HTTP_H

#include "server/net/connection.h"

struct router;

/* Admin's requests are answered on the loop, and outside --max-buffered. NULL for lack of memory.
 * Its `trim` and then free() undo it. */
struct protocol *http_new(struct service *service, const struct router *router,
                          struct listener_class class);

#endif
