/* The URLs that options hold. */
#ifndef SERVER_CONFIG_URLS_H
#define SERVER_CONFIG_URLS_H

#include "proto/span.h"
#include "server/base/error.h"

/* ---- An origin, as browsers write it in the Origin header (RFC 6454, 6.2) ---- */

/* Rewrites `text` as a browser would send it: in lower case, with no default port and no last
 * slash. "*" and "null" pass. Fails, with the reason alone, for what no browser would send. */
int cors_origin_normalize(char *text, struct error *error);

/* ---- The URL of --probe ---- */

/* The spans point into the URL's text, or are static. */
struct probe_url {
    bool is_tls;
    struct span host; /* an IPv6 address keeps its brackets */
    unsigned port;
    struct span target; /* the path and query; may be empty, or start with its '?' */
};

/* Reads [http[s]://][HOST][:PORT][/PATH]. With no HOST it is loopback. Resolves no name. */
int probe_url_parse(struct probe_url *url, const char *text, struct error *error);

#endif
