/* A web page's origin, as browsers write it in the Origin header (RFC 6454, 6.2). */
#ifndef SERVER_CONFIG_CORS_ORIGIN_H
#define SERVER_CONFIG_CORS_ORIGIN_H

#include "server/base/error.h"

/* Rewrites `text` as a browser would send it: in lower case, with no default port and no last
 * slash. "*" and "null" pass. Fails, with the reason alone, for what no browser would send. */
int cors_origin_normalize(char *text, struct error *error);

#endif
