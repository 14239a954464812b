/* The signals that control the server. */
#ifndef SERVER_PROCESS_SIGNALS_H
#define SERVER_PROCESS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#define SIGNALS_COUNT 5

extern const int signals_handled[SIGNALS_COUNT];

/* Keeps HUP and USR1 pending until they can be handled: left alone, they would end a server that
 * is still starting. The others may do so. */
void signals_defer_harmless(void);

/* For the master: blocks them, and SIGCHLD, and returns a non-blocking signalfd, or -1 with errno.
 * A worker is thus born with them blocked, and misses none before it has its handlers. */
int signals_open(void);

/* Takes the next signal that has arrived. False if there is none. */
bool signals_next(int fd, struct signalfd_siginfo *info);

/* For the calling thread. */
void signals_block(void);
void signals_unblock(void);

#endif
