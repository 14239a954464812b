/* Statuses that a client chooses. */
#ifndef SERVER_ENDPOINTS_STATUS_H
#define SERVER_ENDPOINTS_STATUS_H

#include "server/endpoints/param.h"

enum {
    STATUS_MIN = 200,
    STATUS_MAX = 599,
};

/* Draws from a list such as "200:70,503:30"; a weight defaults to 1. Like param.h's readers, it
 * keeps the default if no list was given, and returns false once it has refused one. */
bool status_draw(struct param list, int *status);

/* Sets the status, and any header that a client needs in order to act on it. */
void status_set(tpoold_request_t *request, int status);

/* False also for 205, whose reply is framed, but must be empty. */
bool status_allows_content(int status);

#endif
