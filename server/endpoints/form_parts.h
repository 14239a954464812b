/* A form in multipart/form-data. */
#ifndef SERVER_ENDPOINTS_FORM_PARTS_H
#define SERVER_ENDPOINTS_FORM_PARTS_H

#include "server/endpoints/form.h"

/* Makes two forms, ready for form_index. `type` is the whole Content-Type, and `body` holds
 * FORM_MAX_BYTES at most. False, with both left empty, if there is no memory or if some part would
 * be lost: the body is malformed, or a part has no name, or headers of great length. */
bool form_parts_open(tpoold_request_t *request, struct span type, struct span body,
                     struct form *values, struct form *files);

/* The most memory that the two take: under half of the body's size, with a browser's boundary. */
uint64_t form_parts_bytes(struct span type, uint64_t body_size);

#endif
