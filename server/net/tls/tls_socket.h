/* One connection's TLS state, for this folder alone. */
#ifndef SERVER_NET_TLS_TLS_SOCKET_H
#define SERVER_NET_TLS_TLS_SOCKET_H

#include "server/net/tls/tls_context.h"

enum tls_input {
    TLS_INPUT_OPEN,
    TLS_INPUT_STARVED, /* OpenSSL has at most a part of a record */
    TLS_INPUT_ENDED,
    TLS_INPUT_FAILED,
};

struct tls_socket {
    SSL *ssl;
    struct tls_context *context;
    struct tls_bio bio;
    struct peer_tls facts;
    char *client_subject;
    enum tls_input input;
};

/* The transport's `handshake`. */
int tls_handshake(struct socket *socket, struct peer *peer);

#endif
