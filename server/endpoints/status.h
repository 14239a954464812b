/* Statuses that a client chooses. */
#ifndef SERVER_ENDPOINTS_STATUS_H
#define SERVER_ENDPOINTS_STATUS_H

#include "server/endpoints/outcome.h"
#include "server/endpoints/param.h"

/* Sets the status, and any header that a client needs in order to act on it, and lacks. */
void status_set(tpoold_request_t *request, int status);

/* False also for 205, whose reply is framed, but must be empty. */
bool status_allows_content(int status);

#endif
