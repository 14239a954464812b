/* What the program does with a loaded configuration: serve it, or ask a server that runs. */
#ifndef SERVER_PROCESS_PROCESS_H
#define SERVER_PROCESS_PROCESS_H

#include "server/base/error.h"
#include "server/config/config.h"

/* Serves until told to stop, and takes `config`. Returns the exit status; or -1 if the server
 * could not start, for the caller to print why. With --daemon it returns in two processes. */
int launch_server(struct config *config, int argc, char *const *argv, struct error *error);

/* --probe: sends one GET, and returns 0 if its status is 200. If that takes --header-timeout, it
 * says so and ends the process, as nothing else can interrupt the lookup of a name. */
int probe_ask(const struct config *config, struct error *error);

#endif
