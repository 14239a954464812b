/* Answering a gRPC call from one of the server's own handlers. Its status is always 200, and the
 * outcome follows the messages as a code in the trailers. */
#ifndef SERVER_HANDLER_GRPC_H
#define SERVER_HANDLER_GRPC_H

#include "proto/grpc.h"
#include "server/handler/request.h"

bool grpc_is_call(const struct head *head);

/* Begins the reply, before any message is written. */
void grpc_begin(tpoold_request_t *request);

/* Ends it, having begun it if need be. `message` is NULL, or printable ASCII with no '%'. */
void grpc_finish(tpoold_request_t *request, enum grpc_code code, const char *message);

#endif
