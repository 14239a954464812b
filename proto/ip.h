/* IP addresses as text. */
#ifndef PROTO_IP_H
#define PROTO_IP_H

#include <arpa/inet.h>

#include "proto/span.h"

/* inet_pton for a span: `family` is AF_INET or AF_INET6. */
static inline bool ip_parse(int family, struct span text, uint8_t address[16])
{
    char terminated[INET6_ADDRSTRLEN] = "";

    if (text.size == 0 || text.size >= sizeof(terminated))
        return false;
    memcpy(terminated, text.data, text.size);
    return strlen(terminated) == text.size && inet_pton(family, terminated, address) == 1;
}

#endif
