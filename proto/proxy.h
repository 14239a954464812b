/* The PROXY protocol's header, versions 1 and 2, by which a balancer names its client. */
#ifndef PROTO_PROXY_H
#define PROTO_PROXY_H

#include "proto/span.h"

enum {
    PROXY_MAX_BYTES = 4096
};

enum proxy_result {
    PROXY_MORE, /* every byte so far belongs to the header; never with PROXY_MAX_BYTES of them */
    PROXY_DONE,
    PROXY_BAD,
};

enum proxy_family {
    PROXY_NO_ADDRESS, /* LOCAL, UNKNOWN or a Unix socket: the connection's own address stands */
    PROXY_IPV4,
    PROXY_IPV6,
};

struct proxy_header {
    const char *error; /* after PROXY_BAD: the cause, one static line */
    size_t size;       /* exactly, so that the caller can consume the header and no more */
    enum proxy_family family;
    uint8_t address[16]; /* the client's, in network order; IPv4 fills the first four */
    uint16_t port;       /* the client's, in host order */
};

/* Parses the first bytes of a connection. It keeps no state: after PROXY_MORE, call it again with
 * the same bytes and more. Such a call looks at no more than 107 of them. */
enum proxy_result proxy_parse(struct proxy_header *header, const char *data, size_t size);

#endif
