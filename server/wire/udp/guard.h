/* Which datagrams get no answer. Anyone can forge a sender, so one datagram could otherwise set two
 * services answering each other for ever, or a whole network answering one host. */
#ifndef SERVER_WIRE_UDP_GUARD_H
#define SERVER_WIRE_UDP_GUARD_H

#include <limits.h>

#include "server/wire/udp/datagram.h"

/* Starts as zeros. */
struct udp_guard {
    unsigned char own_ports[(UINT16_MAX + 1) / CHAR_BIT];
};

/* Notes a port on which this server echoes. */
void udp_guard_add_port(struct udp_guard *guard, unsigned port);

/* True if it went from one host to one host, and from a port that no echo service is known to use:
 * not one below 1024, nor the default one, nor one of this server's. */
bool udp_guard_allows(const struct udp_guard *guard, const struct datagram *datagram);

#endif
