/* Raw TCP echo. Each block crosses the pool, and is written back before the next is read. */
#ifndef SERVER_WIRE_TCP_ECHO_H
#define SERVER_WIRE_TCP_ECHO_H

#include "server/net/connection.h"

/* NULL for lack of memory. free() undoes it. */
struct protocol *echo_new(struct service *service);

#endif
