/* One UDP datagram, and its form in recvmmsg and sendmmsg. */
#ifndef SERVER_WIRE_UDP_DATAGRAM_H
#define SERVER_WIRE_UDP_DATAGRAM_H

#include <stdalign.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "server/base/peer.h"

/* IPv6's limit. IPv4's is 20 less. */
#define DATAGRAM_MAX_BYTES ((size_t)65527)

/* The most that one call receives, and so the most in a work item. */
#define DATAGRAMS_MAX ((size_t)64)

struct datagram {
    struct iovec payload;
    union peer_address sender;
    union peer_address asked; /* with no port; IPv4's on an IPv6 socket too */
    bool is_broadcast;        /* or an IPv4 multicast */
};

/* Room for the ancillary data that names the address of a reply's source. */
struct datagram_source {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

/* Takes up to `slots` datagrams, of at most DATAGRAMS_MAX, from a socket that reports their
 * destinations. `room` has DATAGRAM_MAX_BYTES for each. Returns how many, or -1 with errno. */
int datagrams_receive(int fd, struct datagram *datagrams, char *room, size_t slots);

/* The message that sends a datagram back, from the address that was asked. It points into both
 * arguments. */
struct msghdr datagram_reply(struct datagram *datagram, struct datagram_source *source);

#endif
