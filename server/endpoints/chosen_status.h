/* Replying with a status that a client or a script has chosen. */
#ifndef SERVER_ENDPOINTS_CHOSEN_STATUS_H
#define SERVER_ENDPOINTS_CHOSEN_STATUS_H

#include <tpoold.h>

/* Sets the status, and any header that a client needs in order to act on it, and lacks. */
void chosen_status_set(tpoold_request_t *request, int status);

/* False also for 205, whose reply is framed, but must be empty. */
bool chosen_status_allows_content(int status);

#endif
