#include "server/wire/udp/guard.h"

#include <string.h>

#include "server/config/config.h"

void udp_guard_add_port(struct udp_guard *guard, unsigned port)
{
    guard->own_ports[port / CHAR_BIT] |= (unsigned char)(1U << port % CHAR_BIT);
}

static bool is_client_port(const struct udp_guard *guard, unsigned port)
{
    return port >= IPPORT_RESERVED && port != CONFIG_ECHO_PORT &&
           (guard->own_ports[port / CHAR_BIT] & 1U << port % CHAR_BIT) == 0;
}

static bool is_one_v4_host(const void *bytes)
{
    in_addr_t address;

    memcpy(&address, bytes, sizeof(address));
    address = ntohl(address);
    return address != INADDR_ANY && address != INADDR_BROADCAST && !IN_MULTICAST(address);
}

static bool is_one_host(const union peer_address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;

    if (address->any.sa_family != AF_INET6)
        return address->any.sa_family == AF_INET && is_one_v4_host(&address->v4.sin_addr);
    if (IN6_IS_ADDR_V4MAPPED(v6))
        return is_one_v4_host(&v6->s6_addr[12]);
    return !IN6_IS_ADDR_UNSPECIFIED(v6) && !IN6_IS_ADDR_MULTICAST(v6);
}

bool udp_guard_allows(const struct udp_guard *guard, const struct datagram *datagram)
{
    const union peer_address *sender = &datagram->sender;
    in_port_t port = sender->any.sa_family == AF_INET ? sender->v4.sin_port : sender->v6.sin6_port;

    return !datagram->is_broadcast && is_one_host(&datagram->asked) && is_one_host(sender) &&
           is_client_port(guard, ntohs(port));
}
