/* What a client or a script may choose of its reply: its status, headers and Location. */
#ifndef SERVER_ENDPOINTS_SHARED_CHOSEN_H
#define SERVER_ENDPOINTS_SHARED_CHOSEN_H

#include "server/endpoints/shared/param.h"
#include "server/handler/builtin.h"

/* Sets the status, and any header that a client needs in order to act on it, and lacks. */
void chosen_status_set(tpoold_request_t *request, int status);

/* False also for 205, whose reply is framed, but must be empty. */
bool chosen_status_allows_content(int status);

/* True for a relative URL, and for an http or https one on this host or one that --redirect-allow
 * names. Otherwise it refuses the parameter, as it does any URL that parsers read in two ways. */
bool chosen_location_check(struct param url);

/* False once it has answered 400. Nobody may set what is malformed or frames the reply, and a
 * client may not undo a safeguard. */
bool chosen_header_check(tpoold_request_t *request, struct http_field header, bool is_clients);

#endif
