/* The cookies of a request and of its reply. */
#ifndef SERVER_HANDLER_COOKIE_H
#define SERVER_HANDLER_COOKIE_H

#include <tpoold.h>

#include "proto/span.h"

/* tpoold_set_cookie for a value that may hold any bytes. NULL `data` deletes the cookie. */
void cookie_set(tpoold_request_t *request, struct span name, struct span value,
                const char *attributes);

#endif
