/* The address argument of the benchmark's C programs. */
#ifndef BENCH_ENDPOINT_H
#define BENCH_ENDPOINT_H

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in tcp;
        struct sockaddr_un local;
    };
    socklen_t size;
};

/* `text` is the absolute path of a Unix socket, or a port of 127.0.0.1. */
static inline struct endpoint endpoint_parse(const char *text)
{
    if (text[0] == '/') {
        struct endpoint result = {.local.sun_family = AF_UNIX, .size = sizeof result.local};
        snprintf(result.local.sun_path, sizeof result.local.sun_path, "%s", text);
        return result;
    }
    struct endpoint result = {.tcp.sin_family = AF_INET, .size = sizeof result.tcp};
    result.tcp.sin_port = htons((uint16_t)strtoul(text, NULL, 10));
    result.tcp.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return result;
}

#endif
