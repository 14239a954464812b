/* How the peers that are built here listen. */
#ifndef BENCH_LISTENER_H
#define BENCH_LISTENER_H

#include "endpoint.h"

#include <err.h>
#include <stdint.h>
#include <unistd.h>

/* Returns in each of `processes` processes, with a listening socket of its own. The socket does
 * not block. A Unix socket can have only one process. */
static inline int listen_in_processes(const char *address, const char *processes)
{
    for (long others = strtol(processes, NULL, 10) - 1; others > 0 && fork() > 0;)
        others--;

    struct endpoint endpoint = endpoint_parse(address);
    int fd = socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0)
        err(1, "socket");
    if (endpoint.any.sa_family == AF_INET)
        setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int));
    if (bind(fd, &endpoint.any, endpoint.size) < 0 || listen(fd, UINT16_MAX) < 0)
        err(1, "listen on %s", address);
    return fd;
}

#endif
