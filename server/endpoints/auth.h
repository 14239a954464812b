/* What the schemes of authentication share. */
#ifndef SERVER_ENDPOINTS_AUTH_H
#define SERVER_ENDPOINTS_AUTH_H

#include "server/handler/builtin.h"

/* What follows the scheme's name in Authorization; empty unless it is of that scheme. */
struct span auth_credentials(const tpoold_request_t *request, struct span scheme);

/* The reply to good credentials, with `identity` as the member called `name`. */
void auth_welcome(tpoold_request_t *request, const char *name, struct span identity);

#endif
