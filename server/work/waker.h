/* A descriptor whose only job is to end the loop's wait; the pass that follows does the rest. Each
 * write to an eventfd, or expiry of a timerfd, is a new edge, so it is never read. */
#ifndef SERVER_WORK_WAKER_H
#define SERVER_WORK_WAKER_H

#include <event2/event.h>
#include <event2/event_struct.h>

struct waker {
    int fd;
    struct event event;
};

/* Takes over `fd`, which may be the -1 of a call that failed. -1 with errno on failure, and nothing
 * to undo. */
int waker_open(struct waker *waker, struct event_base *base, int fd);

/* Also takes a struct of zeros, or one that failed to open. */
void waker_close(struct waker *waker);

#endif
