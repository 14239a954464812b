/* The built-in HTTP endpoints, which docs/endpoints.md describes. */
#ifndef SERVER_ENDPOINTS_ENDPOINTS_H
#define SERVER_ENDPOINTS_ENDPOINTS_H

#include <tpoold.h>

/* Ends with TPOOLD_ROUTES_END. /help lists them in this order. */
extern const tpoold_route_t endpoints_routes[];

#endif
