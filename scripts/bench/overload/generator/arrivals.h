/* What the files of the load generator share. It has one thread, and ends at any fault of its own.
 */
#ifndef BENCH_ARRIVALS_H
#define BENCH_ARRIVALS_H

#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "scripts/bench/endpoint.h"

#define BLOCK_BYTES 65536

/* A client's outcome is an HTTP status, or one of these. */
enum {
    PENDING = -2,
    BROKEN = -1,    /* its connection or stream ended before the reply did */
    UNANSWERED = 0, /* it left, as its patience had run out */
};

struct client {
    uint64_t planned_ns; /* from the start of the run */
    size_t upload_bytes;
    char *path;

    uint64_t lateness_ns;
    uint64_t latency_ns;
    int outcome;

    struct connection *connection;
    int32_t stream;
    size_t sent;     /* of the request's body */
    size_t received; /* of the reply's */
    int status;
};

/* The first field of each protocol's own connection. */
struct connection {
    int fd;
    SSL *tls;
};

struct run {
    const struct protocol *protocol;
    struct endpoint server;
    SSL_CTX *tls; /* or NULL */
    bool keeps_alive;
    bool is_grpc;
    size_t channels; /* HTTP/2 connections that the clients share */
    uint64_t patience_ns;

    struct client *clients;
    size_t count;
    size_t started;
    size_t oldest; /* every client before it has its outcome */
    uint64_t zero_ns;
    int epoll;
};

/* `advance` does all that a connection can do now. It may free that one, and no other. */
struct protocol {
    void (*start)(struct run *run, struct client *client);
    void (*advance)(struct run *run, struct connection *connection);
    void (*leave)(struct client *client);
};

extern const struct protocol http1;
extern const struct protocol http2;

/* Only a client's first outcome counts, and only within its patience. */
void arrivals_finish(const struct run *run, struct client *client, int outcome);

/* Begins to connect. `size` is that of the protocol's connection, which is zeroed. */
void *connection_open(const struct run *run, size_t size);

/* An ordinary close, as a client that gives up makes: to the server it looks like a half-close. */
void connection_close(struct connection *connection);

/* These return the bytes moved; 0 if the caller must wait for an event; or -1 at any end. */
ssize_t connection_read(struct connection *connection, void *data, size_t size);
ssize_t connection_write(struct connection *connection, const void *data, size_t size);

#endif
