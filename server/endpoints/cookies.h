/* Reading and setting cookies. */
#ifndef SERVER_ENDPOINTS_COOKIES_H
#define SERVER_ENDPOINTS_COOKIES_H

#include "server/endpoints/fields.h"

/* The request's, without their quotes. */
struct fields cookies_read(tpoold_request_t *request);

/* Sets one for every path. The value may hold any bytes. */
void cookies_add(tpoold_request_t *request, const char *name, struct span value);

#endif
