#include "server/process/sockets.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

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

void sockets_share_port(int fd, bool share)
{
    (void)set_option(fd, SOL_SOCKET, SO_REUSEPORT, share);
}

int sockets_remove_stale(const struct address *address)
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
    if (errno != EADDRINUSE || sockets_remove_stale(address) != 0)
        return -1;
    return bind(fd, &address->any, address->size);
}

int sockets_report_destinations(int fd, const struct address *address)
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
    return sockets_report_destinations(fd, address);
}

static int bind_port(int fd, const struct address *address, bool share_port)
{
    if (share_port)
        sockets_share_port(fd, true);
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
        sockets_share_port(fd, false);
    return fd;
}

int sockets_listen(const struct address *address, bool share_port)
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
