/* What lies between OpenSSL and a socket. OpenSSL's writes always succeed: they gather in a batch
 * that leaves in one system call, and only what the socket refuses is copied and held. So a socket
 * that keeps up owns no memory here, and no write has to be repeated with the same bytes. */
#ifndef SERVER_NET_TLS_TLS_BIO_H
#define SERVER_NET_TLS_TLS_BIO_H

#include <openssl/bio.h>

#include "server/base/buffer.h"
#include "server/net/transport.h"

enum {
    TLS_RECORD_BYTES = 16 * 1024, /* of plain text */
    TLS_BATCH_RECORDS = 16,
    TLS_BATCH_BYTES = TLS_BATCH_RECORDS * (TLS_RECORD_BYTES + 64),
};

/* Empty between calls on a transport. */
struct tls_batch {
    size_t size;
    char data[TLS_BATCH_BYTES];
};

/* Starts as zeros, with the first three set. */
struct tls_bio {
    struct socket *socket;
    struct tls_batch *batch;
    struct budget *budget;
    struct buffer held; /* encrypted, and refused by the socket or put off */
    size_t held_sent;
    size_t charged;
    size_t passed_bytes; /* both ways */
    bool is_put_off;     /* what is held */
    bool started;        /* a byte has arrived */
    bool is_plain;       /* and it cannot begin a handshake */
    bool ended;          /* the socket's input has */
    bool failed;         /* the socket has, or output was lost */
};

BIO_METHOD *tls_bio_method_new(void);

/* Of `size` bytes, how many may be encrypted before the next flush. It sets room aside in the
 * budget, in case the socket refuses them. One record may overdraw instead: a full budget must slow
 * a reply under way, not cut it. Call it only while nothing is held. */
size_t tls_bio_admit(struct tls_bio *bio, size_t size);

/* Sends what is held and then the batch, which it always empties. 0, IO_AGAIN or IO_FAILED. */
int tls_bio_flush(struct tls_bio *bio);

/* Holds the batch, while nothing else is held, for the next flush. 0 or IO_FAILED. */
int tls_bio_put_off(struct tls_bio *bio);

/* As tls_bio_flush, before writes and their own flush: what was put off starts their batch. */
int tls_bio_begin(struct tls_bio *bio);

/* Drops what is held. */
void tls_bio_clear(struct tls_bio *bio);

#endif
