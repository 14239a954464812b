/* Undoes the Content-Encoding of a request's body: gzip or deflate, to --max-body at most. */
#ifndef SERVER_ENDPOINTS_UNPACK_H
#define SERVER_ENDPOINTS_UNPACK_H

#include "server/handler/builtin.h"

/* Gives the body, as it was sent if it has no coding, another one, or several. False once it has
 * made the reply: a 400 for a corrupt body, or a 413 for one that grows too large. */
bool unpack_body(tpoold_request_t *request, struct span *body);

/* The most that a body with these header lines can unpack to; 0 if it would be left as it is. */
uint64_t unpack_most_bytes(const struct config *config, struct span fields, uint64_t body_size);

#endif
