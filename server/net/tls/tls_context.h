/* The context's insides, for this folder alone. */
#ifndef SERVER_NET_TLS_TLS_CONTEXT_H
#define SERVER_NET_TLS_TLS_CONTEXT_H

#include <openssl/ssl.h>
#include <stdbool.h>

#include "server/net/tls/tls.h"
#include "server/net/tls/tls_bio.h"

/* As for SSL_CTX_set_security_callback. */
typedef int tls_policy_fn(const SSL *ssl, const SSL_CTX *ssl_context, int question, int bits,
                          int id, void *subject, void *context);

struct tls_context {
    struct transport_source source;
    SSL_CTX *ssl;
    bool offers_http2;
    BIO_METHOD *bio_method;
    struct tls_tickets *tickets;
    tls_policy_fn *default_policy; /* OpenSSL's, which applies the security level */
    bool is_temporary;             /* its certificate */

    /* Each worker's loop lends these to one socket at a time, for the length of a call. */
    char record[TLS_RECORD_BYTES];
    struct tls_batch batch;
};

/* Gives context->ssl its certificate and key, and what it needs to check those of clients. */
int tls_certificates_load(struct tls_context *context, const struct config *config,
                          const struct tls_context *previous, struct error *error);

/* Gives `ssl` a new key, and a certificate for localhost that it signed itself. */
bool tls_temporary_make(SSL_CTX *ssl);

/* The cause of OpenSSL's last failure on this thread, which it then forgets. Static. */
const char *tls_take_cause(void);

#endif
