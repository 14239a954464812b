/* Who is at the other end of a connection. Fixed before its first request, so any thread may
 * read it for as long as it has one of that connection's requests. */
#ifndef SERVER_BASE_PEER_H
#define SERVER_BASE_PEER_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct peer_tls {
    const char *version;
    const char *cipher;
    const char *server_name;    /* NULL without SNI */
    const char *client_subject; /* NULL without a client certificate */
    bool is_http2;              /* by ALPN */
};

union peer_address {
    struct sockaddr any; /* of AF_UNIX, only the family */
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct peer {
    uint64_t connection_id;     /* counts from 1 in each process */
    const struct peer_tls *tls; /* NULL on a plain connection */
    union peer_address address; /* the client's, if a PROXY header named one */
};

/* Writes the address without its port, or "unix", and returns `text`. An IPv4 client of an IPv6
 * socket is shown as IPv4. */
const char *peer_host(const struct peer *peer, char text[INET6_ADDRSTRLEN]);

/* 0 on a Unix socket. */
unsigned peer_port(const struct peer *peer);

#endif
