/* A handshake: what it learns about the client, and what is said when it fails. */
#include <openssl/err.h>
#include <stdio.h>
#include <string.h>

#include "proto/http_reply.h"
#include "server/base/refusal.h"
#include "server/base/report.h"
#include "server/net/tls/tls_private.h"

static void answer_plain_request(struct socket *socket)
{
    static const char cause[] = ": plain HTTP was sent to an HTTPS port; use https://\n";
    const char *reason = refusal_word(REFUSAL_BAD_REQUEST);
    char date[HTTP_DATE_BYTES + 1];
    char reply[512];

    *http_put_date(date, time(NULL)) = '\0';

    int size = snprintf(reply, sizeof(reply),
                        "HTTP/1.1 400 Bad Request\r\n"
                        "Date: %s\r\n"
                        "Content-Type: text/plain; charset=utf-8\r\n"
                        "Content-Length: %zu\r\n"
                        "Connection: close\r\n"
                        "X-Tpoold-Refused: %s\r\n"
                        "\r\n%s%s",
                        date, strlen(reason) + strlen(cause), reason, reason, cause);
    socket_write(socket, &(struct iovec){reply, (size_t)size}, 1);
}

static const char *take_failure_cause(const struct tls_socket *tls)
{
    long verdict = SSL_get_verify_result(tls->ssl);
    const char *cause = tls_take_cause();

    if (verdict != X509_V_OK)
        return X509_verify_cert_error_string(verdict);
    return tls->bio.ended || tls->bio.failed ? "the connection was lost" : cause;
}

static int fail(struct tls_socket *tls, const struct peer *peer)
{
    const char *cause = take_failure_cause(tls);
    char host[INET6_ADDRSTRLEN];

    tls_memory_release(tls);
    if (tls->bio.is_plain) {
        answer_plain_request(tls->bio.socket);
        return IO_NOT_TLS;
    }

    /* Health checks connect and leave without a word. */
    if (tls->bio.started)
        report_limited(&tls->context->failure_limit, TPOOL_LOG_INFO,
                       "TLS handshake with %s failed: %s", peer_host(peer, host), cause);
    return IO_FAILED;
}

/* Nothing of the server's flight is sent. */
static int refuse(struct tls_socket *tls)
{
    tls->bio.batch->size = 0;
    tls_memory_release(tls);
    ERR_clear_error();
    return IO_NO_ROOM;
}

/* As RFC 4514 writes it, in UTF-8 with control characters escaped. NULL for lack of memory. */
static char *subject_of(const X509 *certificate)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *subject = NULL;
    char *text;

    if (memory != NULL &&
        X509_NAME_print_ex(memory, X509_get_subject_name(certificate), 0,
                           XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) >= 0 &&
        BIO_write(memory, "", 1) == 1 && BIO_get_mem_data(memory, &text) > 0)
        subject = strdup(text);
    BIO_free(memory);
    return subject;
}

static bool chose_http2(const SSL *ssl)
{
    const unsigned char *name = NULL;
    unsigned size = 0;

    SSL_get0_alpn_selected(ssl, &name, &size);
    return span_equals((struct span){(const char *)name, size}, SPAN("h2"));
}

static int finish(struct tls_socket *tls, struct peer *peer)
{
    const X509 *certificate = SSL_get0_peer_certificate(tls->ssl);
    const char *name = SSL_get_servername(tls->ssl, TLSEXT_NAMETYPE_host_name);

    /* Copies, as requests may outlive OpenSSL's state. */
    if ((certificate != NULL && (tls->client_subject = subject_of(certificate)) == NULL) ||
        (name != NULL && (tls->server_name = strdup(name)) == NULL))
        return fail(tls, peer);
    tls->input = TLS_INPUT_OPEN;
    tls->facts = (struct peer_tls){
        .version = SSL_get_version(tls->ssl),
        .cipher = SSL_get_cipher_name(tls->ssl),
        .server_name = tls->server_name,
        .client_subject = tls->client_subject,
        .is_http2 = chose_http2(tls->ssl),
    };
    peer->tls = &tls->facts;
    return 0;
}

/* All that is left to send in TLS 1.3 is the ticket, which waits for the first output. Sent now, it
 * would turn the close of a client that only sends into a reset. So the client's last message needs
 * an acknowledgement of its own. */
static int put_off_ticket(struct tls_socket *tls)
{
    socket_acknowledge(tls->bio.socket);
    return tls_bio_put_off(&tls->bio);
}

static bool open_session(struct tls_socket *tls)
{
    tls->ssl = SSL_new(tls->context->ssl);

    BIO *handle = tls->ssl != NULL ? BIO_new(tls->context->bio_method) : NULL;
    if (handle == NULL)
        return false;
    BIO_set_data(handle, &tls->bio);
    BIO_set_init(handle, 1);
    SSL_set_bio(tls->ssl, handle, handle);
    SSL_set_accept_state(tls->ssl);
    return true;
}

int tls_handshake(struct socket *socket, struct peer *peer)
{
    struct tls_socket *tls = socket->state;

    /* OpenSSL's state takes tens of kilobytes, which a silent client should not cost. */
    if (!tls->bio.started && !socket->readable)
        return IO_AGAIN;
    if (tls->input == TLS_INPUT_FAILED) /* it gave way to another */
        return IO_NO_ROOM;
    if (tls->ssl == NULL && !(tls_memory_admit(tls) && open_session(tls)))
        return refuse(tls);

    int status = SSL_get_error(tls->ssl, SSL_do_handshake(tls->ssl));
    bool is_sound = status == SSL_ERROR_NONE || status == SSL_ERROR_WANT_READ;
    if (is_sound && !tls_memory_admit(tls))
        return refuse(tls);

    bool has_ticket = status == SSL_ERROR_NONE && SSL_version(tls->ssl) >= TLS1_3_VERSION;
    int flushed = has_ticket ? put_off_ticket(tls) : tls_bio_flush(&tls->bio);

    if (flushed == IO_FAILED || !is_sound)
        return fail(tls, peer);
    return status == SSL_ERROR_NONE && flushed == 0 ? finish(tls, peer) : IO_AGAIN;
}
