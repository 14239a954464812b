/* Where a client may have the server send a browser. */
#ifndef SERVER_ENDPOINTS_LOCATION_H
#define SERVER_ENDPOINTS_LOCATION_H

#include "server/endpoints/param.h"

/* True for a relative URL, and for an http or https one on this host or one that --redirect-allow
 * names. Otherwise it refuses the parameter, as it does any URL that parsers read in two ways. */
bool location_check(struct param url);

#endif
