/* --reload: a HUP that is answered. The command listens on a socket with a name of the kernel's
 * choosing, and sends that name as the signal's value; the master connects, and later says how the
 * reload went. So whoever may signal the master may ask, and the master listens for nobody. */
#ifndef SERVER_PROCESS_RELOAD_REQUEST_H
#define SERVER_PROCESS_RELOAD_REQUEST_H

#include <stddef.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "server/base/error.h"

#define RELOAD_MAX_REQUESTS 32

/* The commands that wait for one reload. Starts as zeros. */
struct reload_requests {
    int channels[RELOAD_MAX_REQUESTS];
    size_t count;
};

/* The command. Returns 0 once the new workers serve, or -1 with the cause of the failure. */
int reload_request_send(pid_t master, struct error *error);

/* Adds the sender of `hup`, if it waits for an answer. One too many is told so at once. */
void reload_requests_add(struct reload_requests *requests, const struct signalfd_siginfo *hup);

/* Answers and forgets them all. `failure` is NULL after a success. */
void reload_requests_answer(struct reload_requests *requests, const char *failure);

/* Forgets them with no answer, as a new worker must. */
void reload_requests_close(struct reload_requests *requests);

#endif
