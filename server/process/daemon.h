/* --daemon. The working folder stays as it is, so relative paths keep their meaning. */
#ifndef SERVER_PROCESS_DAEMON_H
#define SERVER_PROCESS_DAEMON_H

#include "server/base/error.h"

/* Opens /dev/null as each standard stream that is closed, so that no socket takes its number. */
int daemon_fill_streams(struct error *error);

/* Forks a daemon, which has its own session and no terminal. In the daemon it returns 0 with
 * *starter a channel, on which to send MESSAGE_READY or MESSAGE_FAILED. In the caller it waits for
 * that message, leaves *starter alone, and returns 0, or -1 with the daemon's failure. */
int daemon_fork(int *starter, struct error *error);

#endif
