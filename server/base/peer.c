#include "server/base/peer.h"

#include <arpa/inet.h>
#include <string.h>

const char *peer_host(const struct peer *peer, char text[INET6_ADDRSTRLEN])
{
    const union peer_address *address = &peer->address;

    if (address->any.sa_family == AF_INET)
        return inet_ntop(AF_INET, &address->v4.sin_addr, text, INET6_ADDRSTRLEN);
    if (address->any.sa_family != AF_INET6)
        return memcpy(text, "unix", sizeof("unix"));
    if (IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        return inet_ntop(AF_INET, &address->v6.sin6_addr.s6_addr[12], text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, &address->v6.sin6_addr, text, INET6_ADDRSTRLEN);
}

unsigned peer_port(const struct peer *peer)
{
    switch (peer->address.any.sa_family) {
    case AF_INET:
        return ntohs(peer->address.v4.sin_port);
    case AF_INET6:
        return ntohs(peer->address.v6.sin6_port);
    default:
        return 0;
    }
}
