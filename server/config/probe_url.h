/* The URL of --probe. */
#ifndef SERVER_CONFIG_PROBE_URL_H
#define SERVER_CONFIG_PROBE_URL_H

#include "proto/span.h"
#include "server/base/error.h"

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
