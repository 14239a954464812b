/* --probe: a health check for an image that has no other client. */
#ifndef SERVER_PROCESS_PROBE_H
#define SERVER_PROCESS_PROBE_H

#include "server/base/error.h"
#include "server/config/config.h"

/* Sends one GET, and returns 0 if its status is 200. If that takes --header-timeout, it says so and
 * ends the process, as nothing else can interrupt the lookup of a name. */
int probe_ask(const struct config *config, struct error *error);

#endif
