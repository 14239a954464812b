/* Which headers a request may put in its own reply. */
#ifndef SERVER_ENDPOINTS_RESPONSE_HEADERS_H
#define SERVER_ENDPOINTS_RESPONSE_HEADERS_H

#include "server/handler/builtin.h"

/* False once it has answered 400. Nobody may set what is malformed or frames the reply, and a
 * client may not undo a safeguard. */
bool response_headers_check(tpoold_request_t *request, struct http_field header, bool is_clients);

#endif
