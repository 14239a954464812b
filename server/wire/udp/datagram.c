#include "server/wire/udp/datagram.h"

#include <string.h>

/* An IPv4 datagram on an IPv6 socket has its destination in both forms. */
struct destinations {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct in_pktinfo)) +
                                       CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

/* `ipi_spec_dst` is an address of this host's, so it differs from a destination that is not one. It
 * is 0 if the datagram came before the socket was asked to report, as one that makes systemd start
 * the server does. The kernel then refuses to send from such a destination. */
static void read_v4_destination(struct datagram *datagram, const struct cmsghdr *part)
{
    struct in_pktinfo info;

    memcpy(&info, CMSG_DATA(part), sizeof(info));
    datagram->asked.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = info.ipi_addr};
    datagram->is_broadcast =
        info.ipi_spec_dst.s_addr != 0 && info.ipi_spec_dst.s_addr != info.ipi_addr.s_addr;
}

static void read_v6_destination(struct datagram *datagram, const struct cmsghdr *part)
{
    struct in6_pktinfo info;

    memcpy(&info, CMSG_DATA(part), sizeof(info));
    if (!IN6_IS_ADDR_V4MAPPED(&info.ipi6_addr))
        datagram->asked.v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6,
            .sin6_addr = info.ipi6_addr,
            .sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&info.ipi6_addr) ? info.ipi6_ifindex : 0,
        };
}

static void read_destination(struct datagram *datagram, struct msghdr *message)
{
    datagram->asked.any.sa_family = AF_UNSPEC;
    datagram->is_broadcast = false;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level == IPPROTO_IP && part->cmsg_type == IP_PKTINFO &&
            part->cmsg_len == CMSG_LEN(sizeof(struct in_pktinfo)))
            read_v4_destination(datagram, part);
        else if (part->cmsg_level == IPPROTO_IPV6 && part->cmsg_type == IPV6_PKTINFO &&
                 part->cmsg_len == CMSG_LEN(sizeof(struct in6_pktinfo)))
            read_v6_destination(datagram, part);
    }
}

int datagrams_receive(int fd, struct datagram *datagrams, char *room, size_t slots)
{
    struct mmsghdr messages[DATAGRAMS_MAX];
    struct destinations destinations[DATAGRAMS_MAX];

    for (size_t i = 0; i < slots; i++) {
        datagrams[i].payload.iov_base = room + i * DATAGRAM_MAX_BYTES;
        datagrams[i].payload.iov_len = DATAGRAM_MAX_BYTES;
        messages[i].msg_hdr = (struct msghdr){
            .msg_name = &datagrams[i].sender,
            .msg_namelen = sizeof(datagrams[i].sender),
            .msg_iov = &datagrams[i].payload,
            .msg_iovlen = 1,
            .msg_control = &destinations[i],
            .msg_controllen = sizeof(destinations[i]),
        };
    }

    int count = recvmmsg(fd, messages, (unsigned)slots, 0, NULL);
    for (int i = 0; i < count; i++) {
        datagrams[i].payload.iov_len = messages[i].msg_len;
        read_destination(&datagrams[i], &messages[i].msg_hdr);
    }
    return count;
}

static void attach(struct msghdr *message, int level, int type, const void *data, size_t size)
{
    struct cmsghdr *part = message->msg_control;

    *part = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(part), data, size);
    message->msg_controllen = CMSG_LEN(size);
}

struct msghdr datagram_reply(struct datagram *datagram, struct datagram_source *source)
{
    const union peer_address *asked = &datagram->asked;
    struct msghdr message = {
        .msg_name = &datagram->sender,
        .msg_namelen = sizeof(datagram->sender),
        .msg_iov = &datagram->payload,
        .msg_iovlen = 1,
        .msg_control = source,
    };

    if (asked->any.sa_family == AF_INET) {
        struct in_pktinfo info = {.ipi_spec_dst = asked->v4.sin_addr};
        attach(&message, IPPROTO_IP, IP_PKTINFO, &info, sizeof(info));
    } else {
        struct in6_pktinfo info = {asked->v6.sin6_addr, asked->v6.sin6_scope_id};
        attach(&message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof(info));
    }
    return message;
}
