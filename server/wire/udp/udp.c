#include "server/wire/udp/udp.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/wire/udp/inbox.h"

void udp_init(struct udp *udp, struct connections *connections, struct drops *drops)
{
    udp->drops = drops;
    udp->connections = connections;
    udp->inboxes.destroy = udp_inbox_destroy;
    TAILQ_INIT(&udp->listeners);
}

static void remove_listener(struct udp *udp, struct udp_listener *listener)
{
    TAILQ_REMOVE(&udp->listeners, listener, link);
    udp_listener_close(listener);
    free(listener);
}

void udp_close(struct udp *udp)
{
    struct udp_listener *next = NULL;

    for (struct udp_listener *listener = TAILQ_FIRST(&udp->listeners); listener; listener = next) {
        next = TAILQ_NEXT(listener, link);
        remove_listener(udp, listener);
    }
}

int udp_listen(struct udp *udp, int fd)
{
    struct udp_listener *listener = calloc(1, sizeof(*listener));
    if (listener == NULL || address_of_socket(&listener->bound, fd) != 0) {
        free(listener);
        close(fd);
        return -1;
    }

    listener->fd = fd;
    listener->connections = udp->connections;
    listener->guard = &udp->guard;
    listener->drops = udp->drops;
    listener->inboxes = &udp->inboxes;
    udp_guard_add_port(&udp->guard, address_port(&listener->bound));
    TAILQ_INSERT_TAIL(&udp->listeners, listener, link);
    return udp_listener_start(listener);
}

/* A socket that is connected to itself keeps what it holds, and can still send to anyone. New
 * datagrams go to the listener that replaces it, or are refused by the kernel. */
static void seal(const struct udp_listener *listener)
{
    if (connect(listener->fd, &listener->bound.any, listener->bound.size) != 0)
        report(TPOOL_LOG_WARN, "connect: %m; a UDP listener may lose datagrams as it closes");
}

void udp_close_listener(struct udp *udp, const char *key)
{
    struct udp_listener *listener = NULL;
    char text[ADDRESS_TEXT_SIZE];

    TAILQ_FOREACH (listener, &udp->listeners, link) {
        if (strcmp(address_key(&listener->bound, text), key) == 0) {
            seal(listener);
            udp_listener_begin_closing(listener, true);
        }
    }
}

void udp_begin_drain(struct udp *udp, bool empties)
{
    struct udp_listener *listener = NULL;

    TAILQ_FOREACH (listener, &udp->listeners, link)
        udp_listener_begin_closing(listener, empties);
}

bool udp_remove_finished(struct udp *udp)
{
    struct udp_listener *next = NULL;
    bool any_left = false;

    for (struct udp_listener *listener = TAILQ_FIRST(&udp->listeners); listener; listener = next) {
        next = TAILQ_NEXT(listener, link);
        if (listener->is_closing && udp_listener_is_finished(listener))
            remove_listener(udp, listener);
        else
            any_left |= listener->is_closing;
    }
    return any_left;
}

bool udp_cut(struct udp *udp)
{
    struct udp_listener *listener = NULL;

    TAILQ_FOREACH (listener, &udp->listeners, link)
        udp_listener_count_cut(listener);
    return udp_remove_finished(udp);
}
