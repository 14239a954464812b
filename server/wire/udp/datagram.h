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

/* A train is a run of datagrams of one size between the same two addresses. It goes through the
 * kernel's stack once, and is cut into datagrams at the end (UDP_SEGMENT). */
struct train {
    size_t count;
    struct iovec payloads;
    alignas(struct cmsghdr) char ancillary[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
                                           CMSG_SPACE(sizeof(uint16_t))];
};

/* Takes up to `slots` datagrams, of at most DATAGRAMS_MAX, from a socket that reports their
 * destinations. `room` has DATAGRAM_MAX_BYTES for each. Returns how many, or -1 with errno. */
int datagrams_receive(int fd, struct datagram *datagrams, char *room, size_t slots);

/* Whether a socket sends trains. A kernel that does not would send each as one long datagram. */
bool datagrams_can_join(int fd);

/* Makes a train of the first datagram and as many as can follow it, of `most` in all, whose
 * payloads lie end to end. Returns the message that sends them back, from the address that was
 * asked. It points into both arguments. */
struct msghdr datagrams_reply(struct datagram *datagrams, size_t most, struct train *train);

#endif
