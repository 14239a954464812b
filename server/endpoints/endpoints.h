/* The built-in HTTP endpoints, which docs/endpoints.md describes. */
#ifndef SERVER_ENDPOINTS_ENDPOINTS_H
#define SERVER_ENDPOINTS_ENDPOINTS_H

#include <tpoold.h>

struct config;
struct head;

/* A table of them under --prefix, in the order of /help, that ends with TPOOLD_ROUTES_END. It is
 * one block, for the caller to free; NULL without memory. */
tpoold_route_t *endpoints_routes(const struct config *config);

/* The echo, if the request is a gRPC call; otherwise NULL. */
const struct route *endpoints_grpc_route(const struct head *head);

#endif
