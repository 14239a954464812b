/* From a loaded configuration to a running server, with or without a master. */
#ifndef SERVER_PROCESS_LAUNCH_H
#define SERVER_PROCESS_LAUNCH_H

#include "server/config/config.h"

/* Serves until told to stop, and takes `config`. Returns the exit status; or -1 if the server
 * could not start, for the caller to print why. With --daemon it returns in two processes. */
int launch_server(struct config *config, int argc, char *const *argv, struct error *error);

#endif
