/* The signals that control the server. */
#ifndef SERVER_PROCESS_SIGNALS_H
#define SERVER_PROCESS_SIGNALS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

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

/* Starts a thread that takes no signal but its own faults: none of a program's, and no SIGPIPE.
 * -1 with errno on failure. */
int signals_start_thread(pthread_t *thread, void *(*run)(void *), void *arg);

/* ---- The terminal ---- */

/* HUP asks for a reload, but it is also how a process learns that its terminal has closed. */

struct terminal {
    bool attached; /* the process began with one, and not under nohup */
    pid_t parent;
};

/* Call it at the start, before HUP has a handler. */
void terminal_note(struct terminal *terminal);

bool terminal_has_closed(const struct terminal *terminal);

/* Whether this HUP tells of the terminal's end. A server that has outlived its terminal, as after
 * `disown`, still takes the HUP of any other process for a reload. */
bool terminal_sent(const struct terminal *terminal, const struct signalfd_siginfo *hup);

#endif
