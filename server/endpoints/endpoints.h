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

/* ---- The handlers that are tpoold's own, each in the file that its prefix names ---- */

void about_whoami(tpoold_request_t *request);
void about_hostname(tpoold_request_t *request);
void about_help(tpoold_request_t *request);

void echo_body(tpoold_request_t *request);
void echo_dump(tpoold_request_t *request);
void echo_websocket(tpoold_request_t *request);

void hints_send(tpoold_request_t *request);

void upload_hash(tpoold_request_t *request);

#endif
