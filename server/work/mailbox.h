/* Finished work items, on their way from the pool's threads back to the loop. */
#ifndef SERVER_WORK_MAILBOX_H
#define SERVER_WORK_MAILBOX_H

#include <event2/util.h>
#include <stdalign.h>

#include "server/work/job.h"

struct event_base;

struct mailbox {
    int fd;
    struct event *event;

    /* Sequentially consistent. A thread posts and then reads `asleep`; the loop sets `asleep` and
     * then reads `newest`. So at least one of them sees the other. */
    alignas(64) _Atomic(struct job *) newest;
    atomic_bool asleep;
};

/* -1 with errno on failure. Either way, mailbox_close undoes it. */
int mailbox_open(struct mailbox *mailbox, struct event_base *base);
void mailbox_close(struct mailbox *mailbox);

/* The callback of an event that need only end the loop's wait, as the pass does the rest. */
void mailbox_on_wake(evutil_socket_t fd, short what, void *context);

/* Any thread. Wakes the loop only if it sleeps, and only once a sleep. */
void mailbox_post(struct mailbox *mailbox, struct job *job);

/* Whether the loop may block. If so, the next post wakes it. */
bool mailbox_may_sleep(struct mailbox *mailbox);
void mailbox_awake(struct mailbox *mailbox);

/* Takes every item, oldest first, linked by next_done. */
struct job *mailbox_take(struct mailbox *mailbox);

#endif
