/* A request's body, decoded by its Content-Encoding (gzip or deflate, to --max-body at most) and
 * by its Content-Type. */
#ifndef SERVER_ENDPOINTS_SHARED_PAYLOAD_H
#define SERVER_ENDPOINTS_SHARED_PAYLOAD_H

#include "server/endpoints/shared/fields.h"

struct payload {
    struct fields form; /* both are linked */
    struct fields files;
    struct span *file_types; /* for each of `files`; empty if it has none */
    struct span data;        /* all of the body, unless it was a well-formed form */
};

/* Fills a payload of zeros. False once the request has failed or its reply has been made. */
bool payload_read(tpoold_request_t *request, struct payload *payload);

/* The most memory that this takes for a body with these header lines, apart from zlib's own. */
uint64_t payload_working_bytes(const struct config *config, struct span fields, uint64_t body_size);

#endif
