/* Raw TCP echo. Each block crosses the pool, and is written back before the next is read. */
#ifndef SERVER_WIRE_TCP_ECHO_H
#define SERVER_WIRE_TCP_ECHO_H

#include "server/exchange/exchange.h"

/* NULL for lack of memory. Once `all` is closed, free() undoes it. */
struct protocol *echo_new(struct exchanges *all);

#endif
