/* Messages between the master and one worker, or a command that waits for a start or a reload,
 * over a Unix socket. Each end is held by one process, so its closing means that the process has
 * died. */
#ifndef SERVER_PROCESS_CHANNEL_H
#define SERVER_PROCESS_CHANNEL_H

#include <stdbool.h>
#include <stdint.h>

#include "server/base/error.h"

struct change;

enum message_kind {
    MESSAGE_NONE,   /* nothing has arrived */
    MESSAGE_CLOSED, /* the other process is gone */

    /* To the parent. */
    MESSAGE_READY,
    MESSAGE_FAILED,  /* to start or reload; the text says why */
    MESSAGE_REPLACE, /* the worker asks to be replaced; the text says why */
    MESSAGE_PROPOSE, /* carries a change that /control was given */
    MESSAGE_ADOPTED, /* answers MESSAGE_ADOPT */

    /* To a worker. */
    MESSAGE_ADOPT,    /* carries the sum of all changes */
    MESSAGE_SETTLED,  /* the number is how many of its proposals every worker has */
    MESSAGE_OUTDATED, /* the number is that of a proposal which will be settled, but not made */
    MESSAGE_SERVE,
    MESSAGE_CLOSE_LISTENER, /* a reload has removed it; the text is its address_key */
    MESSAGE_COUNT_DROPPED,  /* the number is how many more lines the master's log has dropped */
    MESSAGE_RETIRE,
    MESSAGE_STOP,
    MESSAGE_MAIN_LOG, /* these two carry the descriptor of a reopened file */
    MESSAGE_ACCESS_LOG,
};

struct message {
    enum message_kind kind;
    int fd; /* the receiver's to close; -1 if none came */
    char text[sizeof(struct error)];
};

/* -1 with errno on failure. */
int channel_open(int ends[2]);

/* These never wait. A message is lost if the other process is gone, or has long stopped reading. */
void channel_send(int channel, enum message_kind kind, const char *text);
void channel_send_number(int channel, enum message_kind kind, uint64_t number);
void channel_send_descriptor(int channel, enum message_kind kind, int fd);

/* A change can be far larger than a message, so it goes as the descriptor of a file in memory.
 * channel_read_change fills an empty change, which needs change_clear even after a failure. */
int channel_send_change(int channel, enum message_kind kind, const struct change *change,
                        struct error *error);
int channel_read_change(const struct message *message, struct change *change, struct error *error);

/* Returns message->kind, which with `wait` is never MESSAGE_NONE. */
enum message_kind channel_receive(int channel, struct message *message, bool wait);

/* What channel_send_number sent. */
uint64_t channel_read_number(const struct message *message);

#endif
