#include "server/process/listeners.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/config/address.h"

/* ---- One socket: non-blocking, and closed on exec ---- */

#define STREAM (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define DATAGRAM (SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

/* A UDP socket's backlog. The kernel's default holds only three of the largest datagrams. It lowers
 * this to net.core.rmem_max. */
#define RECEIVE_BUFFER_BYTES (4 * 1024 * 1024)

static int fail_with(int cause)
{
    errno = cause;
    return -1;
}

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value));
}

static void set_port_sharing(int fd, bool share)
{
    (void)set_option(fd, SOL_SOCKET, SO_REUSEPORT, share);
}

/* Removes a Unix socket that nothing listens on. -1 with errno, as above, if it is not that. */
static int remove_stale(const struct address *address)
{
    struct stat status;
    if (lstat(address->local.sun_path, &status) != 0)
        return -1;
    if (!S_ISSOCK(status.st_mode))
        return fail_with(EEXIST);

    int probe = socket(AF_UNIX, STREAM, 0);
    if (probe < 0)
        return -1;
    bool stale = connect(probe, &address->any, address->size) != 0 && errno == ECONNREFUSED;
    close(probe);
    return stale ? unlink(address->local.sun_path) : fail_with(EADDRINUSE);
}

static int bind_path(int fd, const struct address *address)
{
    if (bind(fd, &address->any, address->size) == 0)
        return 0;
    if (errno != EADDRINUSE || remove_stale(address) != 0)
        return -1;
    return bind(fd, &address->any, address->size);
}

/* Has a UDP socket say to which address each datagram was sent. -1 with errno on failure. */
static int report_destinations(int fd, const struct address *address)
{
    if (address->any.sa_family == AF_INET6 &&
        set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, true) != 0)
        return -1;
    return set_option(fd, IPPROTO_IP, IP_PKTINFO, true);
}

/* On UDP, SO_REUSEADDR would let a second server take the port. */
static int prepare_port(int fd, const struct address *address)
{
    if (!address->is_udp)
        return set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
    if (set_option(fd, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_BYTES) != 0)
        return -1;
    return report_destinations(fd, address);
}

static int bind_port(int fd, const struct address *address, bool share_port)
{
    if (share_port)
        set_port_sharing(fd, true);
    if (prepare_port(fd, address) != 0)
        return -1;
    if (address->any.sa_family == AF_INET6 &&
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, !address->everywhere) != 0)
        return -1;
    return bind(fd, &address->any, address->size);
}

static int listen_on(const struct address *address, bool share_port)
{
    int fd = socket(address->any.sa_family, address->is_udp ? DATAGRAM : STREAM, 0);
    if (fd < 0)
        return -1;

    int bound = address->any.sa_family == AF_UNIX ? bind_path(fd, address)
                                                  : bind_port(fd, address, share_port);
    /* The kernel lowers the backlog to net.core.somaxconn, which is then the one knob. */
    if (bound != 0 || (!address->is_udp && listen(fd, INT_MAX) != 0)) {
        int cause = errno;
        close(fd);
        return fail_with(cause);
    }
    if (share_port)
        set_port_sharing(fd, false);
    return fd;
}

/* Binds and, but for UDP, listens; or returns -1 with errno. A stale Unix socket is replaced; a
 * live one gives EADDRINUSE, and any other file EEXIST. With `share_port` it may overlap a socket
 * that has been passed to set_port_sharing. */
static int open_socket(const struct address *address, bool share_port)
{
    int fd = listen_on(address, share_port);
    if (fd >= 0 || errno != EAFNOSUPPORT || !address->everywhere)
        return fd;

    /* On a kernel without IPv6, every interface means every IPv4 one. */
    struct address v4 = {.v4 = {.sin_family = AF_INET, .sin_port = address->v6.sin6_port},
                         .size = sizeof(v4.v4),
                         .is_udp = address->is_udp};
    return listen_on(&v4, share_port);
}

/* ---- The set ---- */

/* How many ports are tried, to find one that is free for both TCP and UDP. */
#define PAIRING_ATTEMPTS 32

static struct listener *append(struct listeners *listeners, struct listener listener,
                               struct error *error)
{
    struct listener *items = reallocarray(listeners->items, listeners->count + 1, sizeof(*items));
    if (items == NULL) {
        error_set(error, "out of memory");
        return NULL;
    }
    listeners->items = items;
    items[listeners->count] = listener;
    return &items[listeners->count++];
}

static int refuse(const struct listener *listener, struct error *error)
{
    char text[ADDRESS_TEXT_SIZE];
    bool in_the_way = errno == EEXIST;

    return error_set(error, "cannot listen on --%s %s: %m%s", listener_kind_name(listener->kind),
                     address_format(&listener->asked, text),
                     in_the_way ? ", and is not a socket" : "");
}

static ino_t inode_of(const struct address *address)
{
    struct stat status;
    if (address->any.sa_family != AF_UNIX || lstat(address->local.sun_path, &status) != 0)
        return 0;
    return status.st_ino;
}

int listeners_adopt(struct listeners *listeners, int fd, enum listener_kind kind,
                    struct error *error)
{
    struct listener listener = {.kind = kind, .fd = fd, .activated = true};

    if (address_of_socket(&listener.bound, fd) != 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0 ||
        (listener.bound.is_udp && report_destinations(fd, &listener.bound) != 0))
        return error_set(error, "cannot use descriptor %d from systemd: %m", fd);
    listener.asked = listener.bound;
    return append(listeners, listener, error) != NULL ? 0 : -1;
}

const struct listener *listeners_find(const struct listeners *listeners,
                                      const struct listener *like)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (address_equal(&listeners->items[i].bound, &like->bound))
            return &listeners->items[i];
    return NULL;
}

bool listeners_have(const struct listeners *listeners, enum listener_kind kind)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->items[i].kind == kind)
            return true;
    return false;
}

static int list_named(struct listeners *listeners, const struct config *config, struct error *error)
{
    for (enum listener_kind kind = 0; kind < LISTENER_KINDS; kind++) {
        for (size_t i = 0; i < config->listeners[kind].count; i++) {
            struct listener listener = {.kind = kind, .fd = -1};
            const char *text = config->listeners[kind].items[i];
            if (address_parse_for(&listener.asked, kind, text, error) != 0 ||
                append(listeners, listener, error) == NULL)
                return -1;
        }
    }
    return 0;
}

static bool can_stand_for(const struct listener *old, const struct listener *wanted)
{
    if (address_is_any_port(&wanted->asked))
        return old->kind == wanted->kind && address_equal(&old->asked, &wanted->asked);

    struct address actual = old->bound;
    actual.everywhere = old->asked.everywhere;
    return address_equal(&old->asked, &wanted->asked) || address_equal(&actual, &wanted->asked);
}

static int carry_over(struct listeners *listeners, const struct listener *old, struct error *error)
{
    struct listener *successor = NULL;

    for (size_t i = 0; i < listeners->count && successor == NULL; i++)
        if (listeners->items[i].fd < 0 && can_stand_for(old, &listeners->items[i]))
            successor = &listeners->items[i];
    if (successor == NULL && !old->activated)
        return 0;
    if (successor == NULL && (successor = append(listeners, *old, error)) == NULL)
        return -1;

    successor->bound = old->bound;
    successor->activated = old->activated;
    successor->inode = old->inode;
    successor->fd = fcntl(old->fd, F_DUPFD_CLOEXEC, 0);
    return successor->fd < 0 ? refuse(successor, error) : 0;
}

/* A reload from 127.0.0.1:80 to :80 needs both sockets for a moment. So the sockets that are on
 * their way out share the port, for just as long as it takes to bind. */
static bool share_port(const struct listeners *listeners, const struct listeners *previous,
                       const struct address *address, bool share)
{
    unsigned port = address_port(address);
    bool any = false;

    for (size_t i = 0; port != 0 && i < previous->count; i++) {
        const struct listener *old = &previous->items[i];
        if (address_port(&old->bound) == port && old->bound.is_udp == address->is_udp &&
            listeners_find(listeners, old) == NULL) {
            set_port_sharing(old->fd, share);
            any = true;
        }
    }
    return any;
}

static int bind_to(struct listeners *listeners, struct listener *listener,
                   const struct address *address, const struct listeners *previous,
                   struct error *error)
{
    listener->fd = open_socket(address, share_port(listeners, previous, address, true));
    int result = listener->fd < 0 ? refuse(listener, error) : 0;
    share_port(listeners, previous, address, false);

    if (result == 0 && address_of_socket(&listener->bound, listener->fd) != 0)
        result = refuse(listener, error);
    listener->inode = inode_of(&listener->bound);
    return result;
}

static struct address as_udp(struct address address)
{
    address.is_udp = true;
    return address;
}

/* For a UDP listener on port 0: a TCP echo listener that asked for the same, and whose number no
 * UDP listener has yet. */
static struct listener *find_twin(struct listeners *listeners, const struct listener *udp)
{
    for (size_t i = 0; i < listeners->count && address_is_any_port(&udp->asked); i++) {
        struct listener *tcp = &listeners->items[i];
        struct listener like = {.asked = as_udp(tcp->asked), .bound = as_udp(tcp->bound)};

        if (tcp->kind == LISTENER_ECHO && address_equal(&like.asked, &udp->asked) &&
            listeners_find(listeners, &like) == NULL)
            return tcp;
    }
    return NULL;
}

/* If the twin's number is taken on UDP, a new twin moves. One that is in use stays, and the two
 * then differ. */
static int bind_new(struct listeners *listeners, struct listener *listener,
                    const struct listeners *previous, struct error *error)
{
    struct listener *twin = find_twin(listeners, listener);

    for (int i = 0; twin != NULL && i < PAIRING_ATTEMPTS; i++) {
        struct address same = as_udp(twin->bound);

        same.everywhere = twin->asked.everywhere;
        if (bind_to(listeners, listener, &same, previous, error) == 0)
            return 0;
        if (listener->fd >= 0)
            return -1;
        if (listeners_find(previous, twin) != NULL)
            break;
        close(twin->fd);
        if (bind_to(listeners, twin, &twin->asked, previous, error) != 0)
            return -1;
    }
    return bind_to(listeners, listener, &listener->asked, previous, error);
}

int listeners_open(struct listeners *listeners, const struct config *config,
                   const struct listeners *previous, struct error *error)
{
    bool activated = false;
    for (size_t i = 0; i < previous->count; i++)
        activated |= previous->items[i].activated;

    if ((!activated || config_names_listeners(config)) && list_named(listeners, config, error) != 0)
        return -1;
    for (size_t i = 0; i < previous->count; i++)
        if (carry_over(listeners, &previous->items[i], error) != 0)
            return -1;
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->items[i].fd < 0 &&
            bind_new(listeners, &listeners->items[i], previous, error) != 0)
            return -1;
    return 0;
}

void listeners_close(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        if (listeners->items[i].fd >= 0)
            close(listeners->items[i].fd);
        listeners->items[i].fd = -1;
    }
}

void listeners_unlink(const struct listeners *listeners, const struct listeners *kept)
{
    ports_file_remove(listeners);
    for (size_t i = 0; i < listeners->count; i++) {
        const struct listener *listener = &listeners->items[i];
        if (listener->inode == 0 || listeners_find(kept, listener) != NULL)
            continue;
        /* An inode's number is proof of ownership only while the socket holds it. */
        if (listener->fd < 0)
            (void)remove_stale(&listener->bound);
        else if (inode_of(&listener->bound) == listener->inode)
            (void)unlink(listener->bound.local.sun_path);
    }
}

void listeners_free(struct listeners *listeners)
{
    listeners_close(listeners);
    free(listeners->items);
    *listeners = (struct listeners){0};
}
