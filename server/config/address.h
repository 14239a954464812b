/* Where a listener listens, and what it speaks there. */
#ifndef SERVER_CONFIG_ADDRESS_H
#define SERVER_CONFIG_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "server/base/error.h"

#define ADDRESS_TEXT_SIZE 128

enum listener_kind {
    LISTENER_HTTP,
    LISTENER_HTTPS,
    LISTENER_ECHO,
    LISTENER_UDP_ECHO,
    LISTENER_TCP,
    LISTENER_ADMIN,
};

#define LISTENER_KINDS (LISTENER_ADMIN + 1)

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t size;
    bool everywhere; /* ":PORT": IPv6's wildcard, on a socket that takes IPv4 too */
    bool is_udp;     /* TCP and UDP each have their own ports */
};

/* "http", "https", "echo", "udp-echo", "tcp" or "admin". */
const char *listener_kind_name(enum listener_kind kind);

/* Reads PORT (loopback), :PORT, HOST:PORT, [V6]:PORT or unix:PATH. A host name is resolved, which
 * may block, and its first IPv4 address is preferred. */
int address_parse(struct address *address, const char *text, struct error *error);

/* The same, for a listener of that kind. */
int address_parse_for(struct address *address, enum listener_kind kind, const char *text,
                      struct error *error);

/* The address that a socket is bound to. -1 with errno on failure. */
int address_of_socket(struct address *address, int fd);

/* Writes HOST:PORT, [V6]:PORT or unix:PATH, and returns `text`. */
const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* The same, with "udp:" before a UDP address, so that it names one socket. */
const char *address_key(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* 0 for a Unix socket. */
unsigned address_port(const struct address *address);

/* Whether it has port 0, and so names no one socket. */
bool address_is_any_port(const struct address *address);

/* Whether only this machine can reach it: loopback, or a Unix socket. */
bool address_is_local(const struct address *address);

bool address_equal(const struct address *one, const struct address *other);

#endif
