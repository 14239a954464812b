/* Finds at start a --fallback that would refuse every request, such as /sleep/abc. */
#ifndef SERVER_EXCHANGE_FALLBACK_H
#define SERVER_EXCHANGE_FALLBACK_H

#include "server/base/error.h"

struct router;

/* After router_set_fallback with `target`. Only its endpoint knows which parameters are valid, so
 * this makes a dry run of it. A module's handler may do anything, and is never run. */
int fallback_check(const struct router *router, const char *target, struct error *error);

#endif
