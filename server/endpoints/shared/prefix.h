/* --prefix, the path under which the built-in endpoints live. */
#ifndef SERVER_ENDPOINTS_SHARED_PREFIX_H
#define SERVER_ENDPOINTS_SHARED_PREFIX_H

#include "server/handler/builtin.h"

/* With no slash at its end; empty without the option. It needs no escaping in a URL or a page. */
struct span prefix_of(const struct config *config);

/* Where an endpoint's `path`, such as "/get", is served. Empty if the request has failed. */
struct span prefix_path(tpoold_request_t *request, struct span path);

/* Sets Location to that. */
void prefix_locate(tpoold_request_t *request, struct span path);

#endif
