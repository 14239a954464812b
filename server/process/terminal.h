/* HUP asks for a reload, but it is also how a process learns that its terminal has closed. */
#ifndef SERVER_PROCESS_TERMINAL_H
#define SERVER_PROCESS_TERMINAL_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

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
