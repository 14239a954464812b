/* What OpenSSL holds for a connection, charged to --max-buffered.
 *
 * Its allocator could give a true count, but that belongs to the whole process, which may be
 * another's program. So the charge is an upper bound, worked out between calls from what the client
 * has sent; tests/unit/tls_memory_test.c compares the two. What one call takes and frees again is
 * not counted, as the loop makes one at a time. */
#include "server/base/clock.h"
#include "server/net/tls/tls_private.h"

#define KIB ((size_t)1024)

/* A worker's first few connections are part of its fixed size, so that a small or full budget still
 * lets some through. */
#define UNCHARGED_BYTES (2048 * KIB)

/* Later versions have a larger record layer, and keep a post-quantum key. */
#define ESTABLISHED_BYTES ((OPENSSL_VERSION_PREREQ(3, 2) ? 32 : 20) * KIB)
#define RECORD_BUFFERS_BYTES (35 * KIB) /* one each way */
#define HANDSHAKE_BYTES (32 * KIB)

/* OpenSSL makes room for a message as soon as its header gives a size, and a hello may be largest.
 */
#define PARTIAL_MESSAGE_BYTES (176 * KIB)

/* A handshake takes a round trip or two. One that is older gives way when memory is short. */
#define STALLED_NS NS_PER_S

/* Bytes of memory for each byte of... */
#define MESSAGE_WEIGHT 4      /* a handshake, which stays in its buffer and in the transcript */
#define LIST_WEIGHT 10        /* a list of two-byte codes, which become pointers */
#define CERTIFICATE_WEIGHT 16 /* a certificate that an authority has signed */
#define ASN1_WEIGHT 80        /* any other ASN.1, which may be all empty elements */

/* Those of a hello that are parsed and kept, and whose size the client chooses. */
static const struct {
    unsigned type;
    size_t weight;
} kept_extensions[] = {
    {TLSEXT_TYPE_application_layer_protocol_negotiation, LIST_WEIGHT},
    {TLSEXT_TYPE_ec_point_formats, LIST_WEIGHT},
    {TLSEXT_TYPE_server_name, LIST_WEIGHT},
    {TLSEXT_TYPE_signature_algorithms, LIST_WEIGHT},
    {TLSEXT_TYPE_signature_algorithms_cert, LIST_WEIGHT},
    {TLSEXT_TYPE_srp, LIST_WEIGHT},
    {TLSEXT_TYPE_supported_groups, LIST_WEIGHT},
    {TLSEXT_TYPE_certificate_authorities, ASN1_WEIGHT},
    {TLSEXT_TYPE_status_request, ASN1_WEIGHT},
};

static int weigh_hello(SSL *ssl, int *alert, void *unused)
{
    struct tls_socket *tls = CONTAINER_OF(BIO_get_data(SSL_get_rbio(ssl)), struct tls_socket, bio);
    const unsigned char *data;
    size_t size;

    (void)alert;
    (void)unused;
    tls->hello_bytes += LIST_WEIGHT * SSL_client_hello_get0_ciphers(ssl, &data);
    for (size_t i = 0; i < ARRAY_SIZE(kept_extensions); i++)
        if (SSL_client_hello_get0_ext(ssl, kept_extensions[i].type, &data, &size))
            tls->hello_bytes += kept_extensions[i].weight * size;
    return SSL_CLIENT_HELLO_SUCCESS;
}

void tls_memory_watch_hellos(SSL_CTX *ssl)
{
    SSL_CTX_set_client_hello_cb(ssl, weigh_hello, NULL);
}

/* A client may send any certificates beside its chain. Once that is verified, none is needed. */
static void drop_unverified_certificates(SSL *ssl)
{
    STACK_OF(X509) *sent = SSL_get_peer_cert_chain(ssl);

    while (sk_X509_num(sent) > 0)
        X509_free(sk_X509_pop(sent));
}

/* A resumed session has the client's certificate, but no chain. */
static size_t certificate_bytes(const SSL *ssl)
{
    STACK_OF(X509) *chain = SSL_get0_verified_chain(ssl);
    X509 *own = SSL_get0_peer_certificate(ssl);
    int size = own != NULL ? i2d_X509(own, NULL) : 0;

    for (int i = 1; i < sk_X509_num(chain); i++)
        size += i2d_X509(sk_X509_value(chain, i), NULL);
    return CERTIFICATE_WEIGHT * (size_t)MAX(size, 0);
}

/* The state moves on at a message's header. These are the ones between two flights. */
static bool is_between_messages(const SSL *ssl)
{
    OSSL_HANDSHAKE_STATE state = SSL_get_state(ssl);

    return state == TLS_ST_BEFORE || state == TLS_ST_EARLY_DATA || state == TLS_ST_SW_FINISHED ||
           state == TLS_ST_SW_SRVR_DONE;
}

/* A record whose header alone has come is not pending, but its body is being read ("RB"). */
static bool free_record_buffers(SSL *ssl)
{
    return !SSL_has_pending(ssl) && strcmp(SSL_rstate_string(ssl), "RB") != 0 &&
           SSL_free_buffers(ssl);
}

/* An established connection is in a handshake again for a key update, or to refuse a hello. */
static size_t bound(struct tls_socket *tls)
{
    size_t size = ESTABLISHED_BYTES + tls->hello_bytes + tls->certificate_bytes;

    if (tls->ssl == NULL)
        return size + HANDSHAKE_BYTES;
    if (!free_record_buffers(tls->ssl))
        size += RECORD_BUFFERS_BYTES;
    if (!SSL_in_init(tls->ssl))
        return size;
    size += HANDSHAKE_BYTES + (is_between_messages(tls->ssl) ? 0 : PARTIAL_MESSAGE_BYTES);
    return size + (tls->facts.version == NULL ? MESSAGE_WEIGHT * tls->bio.passed_bytes : 0);
}

static bool take_for_established(struct budget *account, size_t more)
{
    if (budget_is_exhausted(account))
        return false;
    budget_overdraw(account, more);
    return true;
}

static bool take_for_handshake(struct budget *account, size_t more)
{
    return budget_take(account, 0, more);
}

static bool hold(struct tls_socket *tls, size_t size, bool (*take)(struct budget *, size_t))
{
    struct tls_context *context = tls->context;
    size_t total = context->held_bytes - tls->held_bytes + size;
    size_t due = total - MIN(total, UNCHARGED_BYTES);
    size_t charged = context->account.held;

    if (due > charged && !take(&context->account, due - charged))
        return false;
    if (due < charged)
        budget_give(&context->account, charged - due);
    context->held_bytes = total;
    tls->held_bytes = size;
    return true;
}

static void unlist(struct tls_socket *tls)
{
    if (tls->began_ns != 0)
        TAILQ_REMOVE(&tls->context->handshakes, tls, link);
    tls->began_ns = 0;
}

/* One with input waits for us, and not for its client. Failing the socket wakes its connection. */
static bool evict_stalled(const struct tls_socket *tls)
{
    struct tls_socket *oldest = TAILQ_FIRST(&tls->context->handshakes);

    if (oldest == tls || oldest->bio.socket->readable ||
        clock_now_ns() - oldest->began_ns < STALLED_NS)
        return false;
    tls_memory_release(oldest);
    socket_fail(oldest->bio.socket);
    return true;
}

bool tls_memory_admit(struct tls_socket *tls)
{
    if (tls->began_ns == 0) {
        tls->began_ns = clock_now_ns();
        TAILQ_INSERT_TAIL(&tls->context->handshakes, tls, link);
    }
    if (tls->ssl != NULL) {
        drop_unverified_certificates(tls->ssl);
        tls->certificate_bytes = certificate_bytes(tls->ssl);
    }
    while (!hold(tls, bound(tls), take_for_handshake)) {
        if (!evict_stalled(tls))
            return false;
    }
    if (tls->ssl != NULL && SSL_is_init_finished(tls->ssl))
        unlist(tls);
    return true;
}

bool tls_memory_follow(struct tls_socket *tls)
{
    size_t size = bound(tls);

    return size == tls->held_bytes || hold(tls, size, take_for_established);
}

void tls_memory_release(struct tls_socket *tls)
{
    unlist(tls);
    SSL_free(tls->ssl);
    tls->ssl = NULL;
    tls->input = TLS_INPUT_FAILED;
    hold(tls, 0, take_for_established);
}
