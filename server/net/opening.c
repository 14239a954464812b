/* What comes before a connection's protocol: the PROXY header, then the transport's handshake. */
#include <errno.h>
#include <string.h>

#include "proto/proxy.h"
#include "server/base/clock.h"
#include "server/net/private.h"

/* How often a handshake gets its time again, when that ran out while it was our turn. */
#define MAX_RESTARTS 3

static void adopt_address(union peer_address *address, const struct proxy_header *header)
{
    if (header->family == PROXY_IPV4) {
        address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(header->port)};
        memcpy(&address->v4.sin_addr, header->address, sizeof(address->v4.sin_addr));
    } else if (header->family == PROXY_IPV6) {
        address->v6 =
            (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(header->port)};
        memcpy(&address->v6.sin6_addr, header->address, sizeof(address->v6.sin6_addr));
    }
}

/* Reads exactly the header's bytes, which a peek has shown to be there. */
static bool consume(struct socket *socket, char *scratch, size_t size)
{
    while (size > 0) {
        ssize_t count = recv(socket->fd, scratch, size, 0);
        if (count > 0)
            size -= (size_t)count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}

/* Peeks, so that what follows the header stays in the socket for the transport. */
static void read_proxy_header(struct connection *connection)
{
    struct socket *socket = &connection->socket;
    struct proxy_header header;
    char data[PROXY_MAX_BYTES];

    ssize_t count = recv(socket->fd, data, sizeof(data), MSG_PEEK);
    if (count <= 0) {
        if (count == 0 || errno != EAGAIN)
            ending_close_now(connection, count == 0 ? CLOSE_FINISHED : CLOSE_BROKEN);
        return;
    }

    enum proxy_result result = proxy_parse(&header, data, (size_t)count);
    if (result == PROXY_BAD) {
        service_count_refusal(connection->all->service, REFUSAL_BAD_REQUEST, header.error);
        ending_close_now(connection, CLOSE_REFUSED);
    } else if (result == PROXY_DONE && consume(socket, data, header.size)) {
        adopt_address(&connection->peer.address, &header);
        connection->stage = STAGE_HANDSHAKE;
    } else if (result == PROXY_DONE || socket->client != CLIENT_OPEN) {
        ending_close_now(connection, CLOSE_BROKEN);
    }
}

static int shake_hands(struct connection *connection)
{
    struct connections *all = connection->all;
    struct socket *socket = &connection->socket;

    if (socket->transport->handshake == NULL)
        return 0;
    if (!socket->readable && !socket->blocked)
        return IO_AGAIN;
    if (socket->readable && deadline_has_passed(connection) && connection->rounds++ < MAX_RESTARTS)
        connection_restart_deadline(connection, DEADLINE_FRESH);
    if (!ration_has_time(&all->handshakes)) {
        connection_defer(connection);
        return IO_AGAIN;
    }

    uint64_t start = clock_now_ns();
    int result = socket->transport->handshake(socket, &connection->peer);
    all->handshakes.spent_ns += clock_now_ns() - start;
    return result;
}

void opening_advance(struct connection *connection)
{
    if (connection->stage == STAGE_PROXY && connection->socket.readable)
        read_proxy_header(connection);
    if (connection->stage != STAGE_HANDSHAKE)
        return;

    int result = shake_hands(connection);
    if (result == IO_NOT_TLS)
        service_count_refusal(connection->all->service, REFUSAL_BAD_REQUEST,
                              "plain HTTP was sent to an HTTPS port");
    if (result == IO_NO_ROOM)
        service_count_refusal(connection->all->service, REFUSAL_BUFFERS_FULL,
                              "the server has no memory for a TLS handshake within --max-buffered");
    if (result != 0 && result != IO_AGAIN) {
        connection_linger(connection); /* the transport may have said why */
        return;
    }
    io_watch_if_blocked(connection);
    if (result == 0) {
        connection->stage = STAGE_OPEN;
        if (connection->protocol->open != NULL)
            connection->protocol->open(connection, (struct span){0});
    }
}
