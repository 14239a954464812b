#include "server/wire/udp/datagram.h"

#include <netinet/udp.h>
#include <string.h>

#include "server/base/macros.h"

/* A train's datagrams cannot be fragmented, so they must fit Ethernet's MTU under IPv6's header.
 * The whole must fit one IPv4 datagram. */
#define SEGMENT_MAX_BYTES 1452
#define TRAIN_MAX_BYTES 65507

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

bool datagrams_can_join(int fd)
{
    int bytes = 0;
    socklen_t size = sizeof(bytes);

    return getsockopt(fd, SOL_UDP, UDP_SEGMENT, &bytes, &size) == 0;
}

static bool is_same_address(const union peer_address *one, const union peer_address *other)
{
    return memcmp(one, other, one->any.sa_family == AF_INET ? sizeof(one->v4) : sizeof(one->v6)) ==
           0;
}

static size_t train_length(const struct datagram *datagrams, size_t most)
{
    size_t size = datagrams->payload.iov_len;
    size_t count = 1;

    if (size == 0 || size > SEGMENT_MAX_BYTES)
        return 1;
    most = MIN(most, TRAIN_MAX_BYTES / size);
    while (count < most && datagrams[count].payload.iov_len == size &&
           is_same_address(&datagrams[count].sender, &datagrams->sender) &&
           is_same_address(&datagrams[count].asked, &datagrams->asked))
        count++;
    return count;
}

static void attach(struct msghdr *message, int level, int type, const void *data, size_t size)
{
    struct cmsghdr *part = (void *)((char *)message->msg_control + message->msg_controllen);

    *part = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(part), data, size);
    message->msg_controllen += CMSG_SPACE(size);
}

static void attach_source(struct msghdr *message, const union peer_address *source)
{
    if (source->any.sa_family == AF_INET) {
        struct in_pktinfo info = {.ipi_spec_dst = source->v4.sin_addr};
        attach(message, IPPROTO_IP, IP_PKTINFO, &info, sizeof(info));
    } else {
        struct in6_pktinfo info = {source->v6.sin6_addr, source->v6.sin6_scope_id};
        attach(message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof(info));
    }
}

struct msghdr datagrams_reply(struct datagram *datagrams, size_t most, struct train *train)
{
    uint16_t size = (uint16_t)datagrams->payload.iov_len;
    size_t count = train_length(datagrams, most);
    struct msghdr message = {
        .msg_name = &datagrams->sender,
        .msg_namelen = sizeof(datagrams->sender),
        .msg_iov = &train->payloads,
        .msg_iovlen = 1,
        .msg_control = train->ancillary,
    };

    *train =
        (struct train){.count = count, .payloads = {datagrams->payload.iov_base, count * size}};
    attach_source(&message, &datagrams->asked);
    if (count > 1)
        attach(&message, SOL_UDP, UDP_SEGMENT, &size, sizeof(size));
    return message;
}
