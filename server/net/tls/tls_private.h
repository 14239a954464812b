/* What the files of this folder share, and no other may use. */
#ifndef SERVER_NET_TLS_TLS_PRIVATE_H
#define SERVER_NET_TLS_TLS_PRIVATE_H

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/queue.h>

#include "server/base/macros.h"
#include "server/base/report.h"
#include "server/net/tls/tls.h"
#include "server/net/tls/tls_bio.h"

/* As for SSL_CTX_set_security_callback. */
typedef int tls_policy_fn(const SSL *ssl, const SSL_CTX *ssl_context, int question, int bits,
                          int id, void *subject, void *context);

/* What a file of certificates holds, in its order. */
struct tls_bundle {
    STACK_OF(X509) * certificates;
    STACK_OF(X509_CRL) * lists;
    struct error skipped; /* a warning of what else it holds; "" if nothing */
};

struct tls_context {
    struct transport_source source;
    SSL_CTX *ssl;
    bool offers_http2;
    BIO_METHOD *bio_method;
    struct tls_tickets *tickets;
    tls_policy_fn *default_policy; /* OpenSSL's, which applies the security level */
    bool is_temporary;             /* its certificate */
    struct tls_bundle chain;       /* --tls-cert */
    struct tls_bundle authorities; /* --tls-client-ca */
    bool *is_revoked;              /* for each of those */

    /* Each worker's own. */
    size_t held_bytes;                   /* that OpenSSL is taken to hold for all of its sockets */
    struct budget account;               /* for the part of that which is charged */
    struct budget sockets;               /* for each struct tls_socket */
    TAILQ_HEAD(, tls_socket) handshakes; /* that are under way, oldest first */
    struct report_limit failure_limit;

    /* Each worker's loop lends these to one socket at a time, for the length of a call. */
    char record[TLS_RECORD_BYTES];
    struct tls_batch batch;
};

enum tls_input {
    TLS_INPUT_OPEN,
    TLS_INPUT_STARVED, /* OpenSSL has at most a part of a record */
    TLS_INPUT_ENDED,
    TLS_INPUT_FAILED,
};

struct tls_socket {
    SSL *ssl; /* NULL before the first byte, and once it has been given up */
    struct tls_context *context;
    struct tls_bio bio;
    struct peer_tls facts;
    char *server_name;
    char *client_subject;
    enum tls_input input;
    size_t hello_bytes;       /* that OpenSSL keeps of the client's hello */
    size_t certificate_bytes; /* and of its certificates */
    size_t held_bytes;        /* its part of the context's */

    TAILQ_ENTRY(tls_socket) link;
    uint64_t began_ns; /* while it is among the context's handshakes; else 0 */
};

/* The cause of OpenSSL's last failure on this thread, which it then forgets. Static. */
static inline const char *tls_take_cause(void)
{
    unsigned long code = ERR_peek_error();
    const char *cause =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    ERR_clear_error();
    return cause != NULL ? cause : "unknown cause";
}

/* ---- tls_bundle.c ---- */

#define TLS_BUNDLE_MAX_BYTES ((size_t)256 << 20)

struct tls_bundle_file {
    const char *option;
    const char *path;
    bool has_key;   /* it is --tls-key too */
    bool has_lists; /* it is --tls-client-ca */
};

/* Fails on anything that might be a certificate or a list and cannot be read, and on a file with
 * no certificate. Either way, tls_bundle_free undoes it; that also takes zeros. */
int tls_bundle_read(struct tls_bundle *bundle, const struct tls_bundle_file *file,
                    struct error *error);
void tls_bundle_free(struct tls_bundle *bundle);

/* ---- tls_certificates.c ---- */

/* Gives context->ssl its certificate and key, and what it needs to check those of clients. */
int tls_certificates_load(struct tls_context *context, const struct config *config,
                          const struct tls_context *previous, struct error *error);
void tls_certificates_free(struct tls_context *context);

/* ---- tls_tickets.c ---- */

/* Has `ssl` issue and take tickets, and uses its app data for that. Call it before fork. Each call
 * starts with no key, so no session outlives the authorities and revocation lists that admitted
 * it. NULL on failure. */
struct tls_tickets *tls_tickets_new(SSL_CTX *ssl, struct error *error);

/* Frees this process's view of the keys. Takes NULL too. */
void tls_tickets_free(struct tls_tickets *tickets);

/* ---- tls_memory.c ---- */

/* Has the context's handshakes note what their hellos make OpenSSL keep. */
void tls_memory_watch_hellos(SSL_CTX *ssl);

/* Before a handshake's first step, and after each step: charges what the socket may now hold.
 * Handshakes whose clients have stalled give up their memory for it, and fail. False if it does not
 * fit even so. */
bool tls_memory_admit(struct tls_socket *tls);

/* The same after a read on an established connection, for which only an exhausted budget has no
 * room. */
bool tls_memory_follow(struct tls_socket *tls);

/* Frees OpenSSL's state, if there is any, and gives back its charge. The socket has then failed. */
void tls_memory_release(struct tls_socket *tls);

/* ---- tls_handshake.c ---- */

/* The transport's `handshake`. */
int tls_handshake(struct socket *socket, struct peer *peer);

#endif
