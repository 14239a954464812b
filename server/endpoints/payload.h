/* A request's body, decoded by its Content-Type. */
#ifndef SERVER_ENDPOINTS_PAYLOAD_H
#define SERVER_ENDPOINTS_PAYLOAD_H

#include "server/endpoints/fields.h"

struct payload {
    struct fields form;
    struct fields files;
    struct span data; /* all of the body, unless it was a well-formed form */
};

struct payload payload_read(tpoold_request_t *request);

#endif
