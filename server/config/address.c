#include "server/config/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "server/config/units.h"

#define UNIX_PREFIX "unix:"
#define UDP_PREFIX "udp:"

const char *listener_kind_name(enum listener_kind kind)
{
    static const char *const names[LISTENER_KINDS] = {
        [LISTENER_HTTP] = "http",         [LISTENER_HTTPS] = "https", [LISTENER_ECHO] = "echo",
        [LISTENER_UDP_ECHO] = "udp-echo", [LISTENER_TCP] = "tcp",     [LISTENER_ADMIN] = "admin",
    };
    return names[kind];
}

static int parse_path(struct address *address, const char *path, struct error *error)
{
    size_t size = strlen(path);
    if (size == 0 || size >= sizeof(address->local.sun_path))
        return error_set(error, "a socket's path must have 1 to %zu bytes",
                         sizeof(address->local.sun_path) - 1);

    address->local.sun_family = AF_UNIX;
    memcpy(address->local.sun_path, path, size + 1);
    address->size = sizeof(address->local);
    return 0;
}

static int resolve(struct address *address, const char *host, const char *port, bool bracketed,
                   struct error *error)
{
    struct addrinfo hints = {
        .ai_family = bracketed ? AF_INET6 : AF_UNSPEC,
        .ai_socktype = SOCK_STREAM,
        .ai_flags = AI_NUMERICSERV | (bracketed ? AI_NUMERICHOST : 0),
    };
    struct addrinfo *found;
    int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0)
        return error_set(error, "cannot resolve '%s': %s", host, gai_strerror(status));

    const struct addrinfo *choice = found;
    for (const struct addrinfo *each = found->ai_next; each != NULL; each = each->ai_next)
        if (each->ai_family == AF_INET && choice->ai_family != AF_INET)
            choice = each;
    memcpy(&address->local, choice->ai_addr, choice->ai_addrlen);
    address->size = choice->ai_addrlen;
    freeaddrinfo(found);
    return 0;
}

static int parse_host(struct address *address, const char *text, size_t size, const char *port,
                      struct error *error)
{
    char host[NI_MAXHOST];
    bool bracketed = size > 2 && text[0] == '[' && text[size - 1] == ']';

    if (size >= sizeof(host))
        return error_set(error, "the host's name is too long");
    if (!bracketed && memchr(text, ':', size) != NULL)
        return error_set(error, "an IPv6 address goes in brackets, as in [::1]:8080");
    if (bracketed) {
        text++;
        size -= 2;
    }
    memcpy(host, text, size);
    host[size] = '\0';
    /* As RFC 6761 asks, and since an empty root has no /etc/hosts. */
    if (!bracketed && strcasecmp(host, "localhost") == 0)
        return resolve(address, "127.0.0.1", port, false, error);
    return resolve(address, host, port, bracketed, error);
}

int address_parse(struct address *address, const char *text, struct error *error)
{
    memset(address, 0, sizeof(*address));
    if (strncasecmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0)
        return parse_path(address, text + strlen(UNIX_PREFIX), error);

    const char *colon = strrchr(text, ':');
    const char *port = colon != NULL ? colon + 1 : text;
    uint64_t number;
    if (!units_parse_count(span_of(port), &number) || strchr(text, '/') != NULL)
        return error_set(error, "expected PORT, :PORT, HOST:PORT, [V6]:PORT or unix:PATH");
    if (number > UINT16_MAX)
        return error_set(error, "a port is at most %d", UINT16_MAX);

    if (colon == NULL)
        return resolve(address, "127.0.0.1", port, false, error);
    address->everywhere = colon == text;
    if (address->everywhere)
        return resolve(address, "::", port, true, error);
    return parse_host(address, text, (size_t)(colon - text), port, error);
}

int address_parse_for(struct address *address, enum listener_kind kind, const char *text,
                      struct error *error)
{
    if (address_parse(address, text, error) != 0)
        return -1;
    address->is_udp = kind == LISTENER_UDP_ECHO;
    if (address->is_udp && address->any.sa_family == AF_UNIX)
        return error_set(error, "UDP needs a port, and cannot use a Unix socket");
    return 0;
}

int address_of_socket(struct address *address, int fd)
{
    int type = 0;
    socklen_t size = sizeof(type);

    memset(address, 0, sizeof(*address));
    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) != 0)
        return -1;
    address->is_udp = type == SOCK_DGRAM;
    address->size = sizeof(address->local);
    return getsockname(fd, &address->any, &address->size);
}

unsigned address_port(const struct address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohs(address->v4.sin_port);
    return address->any.sa_family == AF_INET6 ? ntohs(address->v6.sin6_port) : 0;
}

const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    char host[INET6_ADDRSTRLEN];
    unsigned port = address_port(address);

    if (address->any.sa_family == AF_INET)
        (void)snprintf(text, ADDRESS_TEXT_SIZE, "%s:%u",
                       inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)), port);
    else if (address->any.sa_family == AF_INET6)
        (void)snprintf(text, ADDRESS_TEXT_SIZE, "[%s]:%u",
                       inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)), port);
    else
        (void)snprintf(text, ADDRESS_TEXT_SIZE, UNIX_PREFIX "%.*s",
                       (int)sizeof(address->local.sun_path), address->local.sun_path);
    return text;
}

const char *address_key(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    char plain[ADDRESS_TEXT_SIZE];

    (void)snprintf(text, ADDRESS_TEXT_SIZE, "%s%.*s", address->is_udp ? UDP_PREFIX : "",
                   (int)(ADDRESS_TEXT_SIZE - sizeof(UDP_PREFIX)), address_format(address, plain));
    return text;
}

bool address_is_any_port(const struct address *address)
{
    return address->any.sa_family != AF_UNIX && address_port(address) == 0;
}

bool address_is_local(const struct address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return address->any.sa_family == AF_UNIX || IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool address_equal(const struct address *one, const struct address *other)
{
    char one_text[ADDRESS_TEXT_SIZE];
    char other_text[ADDRESS_TEXT_SIZE];

    return one->everywhere == other->everywhere &&
           strcmp(address_key(one, one_text), address_key(other, other_text)) == 0;
}
