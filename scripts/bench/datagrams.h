/* A batch of datagrams, for both ends of the UDP benchmark. */
#ifndef BENCH_DATAGRAMS_H
#define BENCH_DATAGRAMS_H

#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>

enum {
    DATAGRAMS_MAX = 64,
    DATAGRAM_MAX_BYTES = 65507
};

struct datagrams {
    struct mmsghdr messages[DATAGRAMS_MAX];
    struct iovec parts[DATAGRAMS_MAX];
    struct sockaddr_in senders[DATAGRAMS_MAX];
    char data[DATAGRAMS_MAX][DATAGRAM_MAX_BYTES];
};

/* Waits for one, and takes all that have come. Returns how many, or -1 with errno. */
static inline int datagrams_receive(struct datagrams *batch, int fd)
{
    for (size_t i = 0; i < DATAGRAMS_MAX; i++) {
        batch->parts[i] = (struct iovec){batch->data[i], DATAGRAM_MAX_BYTES};
        batch->messages[i].msg_hdr = (struct msghdr){.msg_name = &batch->senders[i],
                                                     .msg_namelen = sizeof batch->senders[i],
                                                     .msg_iov = &batch->parts[i],
                                                     .msg_iovlen = 1};
    }
    return recvmmsg(fd, batch->messages, DATAGRAMS_MAX, MSG_WAITFORONE, NULL);
}

#endif
