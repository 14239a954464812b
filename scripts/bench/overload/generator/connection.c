/* The load generator's sockets, plain or with TLS. Their events are edge-triggered. */
#include "arrivals.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/epoll.h>
#include <unistd.h>

void *connection_open(const struct run *run, size_t size)
{
    struct connection *connection = calloc(1, size);
    if (connection == NULL)
        err(1, "calloc");

    int fd = connection->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = connection};
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        (connect(fd, &run->server.any, run->server.size) < 0 && errno != EINPROGRESS) ||
        epoll_ctl(run->epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        err(1, "opening a connection");

    if (run->tls != NULL) {
        connection->tls = SSL_new(run->tls);
        if (connection->tls == NULL || !SSL_set_fd(connection->tls, fd))
            errx(1, "SSL_new failed");
        SSL_set_connect_state(connection->tls);
    }
    return connection;
}

void connection_close(struct connection *connection)
{
    SSL_free(connection->tls);
    close(connection->fd);
    free(connection);
}

static ssize_t plain_result(ssize_t size)
{
    if (size > 0)
        return size;
    return size < 0 && errno == EAGAIN ? 0 : -1;
}

static ssize_t tls_result(const SSL *tls, int size)
{
    if (size > 0)
        return size;
    int error = SSL_get_error(tls, size);
    ERR_clear_error();
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

ssize_t connection_read(struct connection *connection, void *data, size_t size)
{
    if (connection->tls != NULL)
        return tls_result(connection->tls, SSL_read(connection->tls, data, (int)size));
    return plain_result(read(connection->fd, data, size));
}

ssize_t connection_write(struct connection *connection, const void *data, size_t size)
{
    if (connection->tls != NULL)
        return tls_result(connection->tls, SSL_write(connection->tls, data, (int)size));
    return plain_result(write(connection->fd, data, size));
}
