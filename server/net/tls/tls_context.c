/* Which protocols and ciphers are offered. */
#include <openssl/err.h>
#include <stdlib.h>

#include "proto/span.h"
#include "server/config/config.h"
#include "server/net/tls/tls_private.h"

/* Only forward secrecy with authenticated encryption; the quickest first. */
#define TLS12_CIPHERS "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20"
#define TLS13_CIPHERS "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"

#define HTTP1_NAMES "\x08http/1.1\x08http/1.0"

static int select_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *context)
{
    const struct tls_context *own = context;
    struct span ours = own->offers_http2 ? SPAN("\x02h2" HTTP1_NAMES) : SPAN(HTTP1_NAMES);
    unsigned char *match;

    (void)ssl;
    if (SSL_select_next_proto(&match, chosen_size, (const unsigned char *)ours.data,
                              (unsigned)ours.size, offered, offered_size) != OPENSSL_NPN_NEGOTIATED)
        return SSL_TLSEXT_ERR_ALERT_FATAL; /* RFC 7301, 3.2 */
    *chosen = match;
    return SSL_TLSEXT_ERR_OK;
}

/* A resumed TLS 1.2 session remembers its server name only if that was acknowledged. */
static int accept_any_name(SSL *ssl, int *alert, void *unused)
{
    (void)ssl;
    (void)alert;
    (void)unused;
    return SSL_TLSEXT_ERR_OK;
}

/* Any client could pick one of these groups, and hold the loop for up to a seventh of a second. A
 * list without them would also shut out whatever groups OpenSSL or the system adds. */
static int refuse_slow_groups(const SSL *ssl, const SSL_CTX *ssl_context, int question, int bits,
                              int id, void *subject, void *context)
{
    const struct tls_context *own = context;

    if (id == NID_ffdhe4096 || id == NID_ffdhe6144 || id == NID_ffdhe8192)
        return 0;
    return own->default_policy(ssl, ssl_context, question, bits, id, subject, NULL);
}

static bool set_protocols(SSL_CTX *ssl)
{
    /* A request is framed by HTTP, so an end without close_notify is only a half-close. */
    SSL_CTX_set_options(ssl, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION |
                                 SSL_OP_NO_COMPRESSION | SSL_OP_CIPHER_SERVER_PREFERENCE |
                                 SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_mode(ssl, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_read_ahead(ssl, 1);
    SSL_CTX_set_tlsext_servername_callback(ssl, accept_any_name);

    /* The system's openssl.cnf may have set a higher minimum. */
    long minimum = SSL_CTX_get_min_proto_version(ssl);
    return SSL_CTX_set_min_proto_version(ssl, MAX(minimum, TLS1_2_VERSION)) &&
           SSL_CTX_set_cipher_list(ssl, TLS12_CIPHERS) &&
           SSL_CTX_set_ciphersuites(ssl, TLS13_CIPHERS);
}

static int set_up(struct tls_context *context, struct error *error)
{
    context->ssl = SSL_CTX_new(TLS_server_method());
    context->bio_method = tls_bio_method_new();
    if (context->ssl == NULL || context->bio_method == NULL || !set_protocols(context->ssl))
        return error_set(error, "cannot set up TLS: %s", tls_take_cause());

    SSL_CTX_set_alpn_select_cb(context->ssl, select_protocol, context);
    context->default_policy = SSL_CTX_get_security_callback(context->ssl);
    SSL_CTX_set0_security_ex_data(context->ssl, context);
    SSL_CTX_set_security_callback(context->ssl, refuse_slow_groups);
    tls_memory_watch_hellos(context->ssl);
    context->tickets = tls_tickets_new(context->ssl, error);
    return context->tickets != NULL ? 0 : -1;
}

struct tls_context *tls_context_new(const struct config *config, const struct tls_context *previous,
                                    struct error *error)
{
    struct tls_context *context = calloc(1, sizeof(*context));

    if (context == NULL) {
        error_set(error, "cannot set up TLS: %m");
        return NULL;
    }
    context->offers_http2 = config->http2;
    ERR_clear_error();
    if (set_up(context, error) < 0 || tls_certificates_load(context, config, previous, error) < 0) {
        tls_context_free(context);
        return NULL;
    }
    return context;
}

void tls_context_free(struct tls_context *context)
{
    if (context == NULL)
        return;
    SSL_CTX_free(context->ssl);
    tls_certificates_free(context);
    tls_tickets_free(context->tickets);
    BIO_meth_free(context->bio_method);
    free(context);
}
