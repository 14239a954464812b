#include "server/work/waker.h"

#include <errno.h>
#include <unistd.h>

static void on_event(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

int waker_open(struct waker *waker, struct event_base *base, int fd)
{
    *waker = (struct waker){.fd = fd};
    if (fd < 0)
        return -1;

    event_assign(&waker->event, base, fd, EV_READ | EV_ET | EV_PERSIST, on_event, NULL);
    if (event_add(&waker->event, NULL) == 0)
        return 0;

    int cause = errno;
    close(fd);
    *waker = (struct waker){.fd = -1};
    errno = cause;
    return -1;
}

void waker_close(struct waker *waker)
{
    if (event_initialized(&waker->event)) {
        event_del(&waker->event);
        close(waker->fd);
    }
}
