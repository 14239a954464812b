/* Readiness notices and socket activation. Outside systemd, or in a build without libsystemd,
 * these do nothing. */
#ifndef SERVER_PROCESS_SYSTEMD_H
#define SERVER_PROCESS_SYSTEMD_H

#include "server/process/listeners.h"

/* Adds the sockets that were passed to this process. One that FileDescriptorName= calls after a
 * kind of listener is of that kind. Any other serves HTTP, or echo if it is UDP. Call it before any
 * fork. */
int systemd_take_sockets(struct listeners *listeners, struct error *error);

/* `state` is as for sd_notify(3). */
void systemd_notify(const char *state);

#endif
