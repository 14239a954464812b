/* Resumption, by ticket alone: a cache of sessions would be one worker's. The tickets' keys are in
 * memory that the workers share, and whichever first needs a new one makes it for all. */
#include <errno.h>
#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "server/base/shared.h"
#include "server/net/tls/tls_private.h"

/* A ticket lasts this long. A key encrypts for one such period, and decrypts for one more. */
#define PERIOD_S 7200

#define NAME_BYTES 16
#define SECRET_BYTES 32

struct ticket_key {
    time_t period; /* from 1; 0: there is no key */
    unsigned char name[NAME_BYTES];
    unsigned char cipher_secret[SECRET_BYTES];
    unsigned char mac_secret[SECRET_BYTES];
};

struct ticket_keys {
    struct ticket_key current;
    struct ticket_key previous;
};

struct tls_tickets {
    pthread_mutex_t lock; /* robust, so that a worker's death leaves nothing locked */
    struct ticket_keys keys;
};

static bool rotate(struct ticket_keys *keys, time_t period)
{
    if (keys->current.period == period)
        return true;

    keys->previous = keys->current.period == period - 1 ? keys->current : (struct ticket_key){0};
    bool made = RAND_priv_bytes((unsigned char *)&keys->current, sizeof(keys->current)) == 1;
    keys->current.period = made ? period : 0;
    return made;
}

static bool copy_keys(struct tls_tickets *tickets, struct ticket_keys *copy)
{
    int status = pthread_mutex_lock(&tickets->lock);

    if (status == EOWNERDEAD) {
        tickets->keys = (struct ticket_keys){0};
        pthread_mutex_consistent(&tickets->lock);
    } else if (status != 0) {
        return false;
    }
    bool ready = rotate(&tickets->keys, time(NULL) / PERIOD_S + 1);
    *copy = tickets->keys;
    pthread_mutex_unlock(&tickets->lock);
    return ready;
}

static bool use_key(struct ticket_key *key, const unsigned char *iv, EVP_CIPHER_CTX *cipher,
                    EVP_MAC_CTX *mac, int encrypting)
{
    char digest[] = "SHA256";
    const OSSL_PARAM settings[] = {
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key->mac_secret, SECRET_BYTES),
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end(),
    };

    return EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), NULL, key->cipher_secret, iv, encrypting) &&
           EVP_MAC_CTX_set_params(mac, settings);
}

static struct ticket_key *start_ticket(struct ticket_keys *keys, unsigned char *name,
                                       unsigned char *iv)
{
    memcpy(name, keys->current.name, NAME_BYTES);
    return RAND_bytes(iv, EVP_MAX_IV_LENGTH) == 1 ? &keys->current : NULL;
}

static struct ticket_key *find_key(struct ticket_keys *keys, const unsigned char *name)
{
    if (memcmp(name, keys->current.name, NAME_BYTES) == 0)
        return &keys->current;
    if (keys->previous.period != 0 && memcmp(name, keys->previous.name, NAME_BYTES) == 0)
        return &keys->previous;
    return NULL;
}

/* Returns 1; 0 for no ticket, or a full handshake; or -1, which ends the handshake. */
static int on_key_needed(SSL *ssl, unsigned char *name, unsigned char *iv, EVP_CIPHER_CTX *cipher,
                         EVP_MAC_CTX *mac, int encrypting)
{
    struct ticket_keys keys;
    int result = -1;

    if (copy_keys(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)), &keys)) {
        struct ticket_key *key = encrypting ? start_ticket(&keys, name, iv) : find_key(&keys, name);
        if (key == NULL)
            result = 0;
        else if (use_key(key, iv, cipher, mac, encrypting))
            result = 1;
    }
    OPENSSL_cleanse(&keys, sizeof(keys));
    return result;
}

/* A resumed session is not verified again, and has no chain. So its first ticket records when the
 * client's chain expires, and OpenSSL copies that into each later one. */
static int record_expiry(SSL *ssl, void *unused)
{
    STACK_OF(X509) *chain = SSL_get0_verified_chain(ssl);
    int64_t expiry = INT64_MAX;

    (void)unused;
    if (SSL_session_reused(ssl))
        return 1;
    for (int i = 0; i < sk_X509_num(chain); i++) {
        struct tm end;
        if (!ASN1_TIME_to_tm(X509_get0_notAfter(sk_X509_value(chain, i)), &end))
            return 0;
        int64_t end_s = timegm(&end);
        expiry = MIN(expiry, end_s);
    }
    return SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), &expiry, sizeof(expiry));
}

static bool has_expired(SSL_SESSION *session)
{
    int64_t expiry;
    void *data;
    size_t size;

    if (!SSL_SESSION_get0_ticket_appdata(session, &data, &size) || size != sizeof(expiry))
        return true;
    memcpy(&expiry, data, size);
    return time(NULL) >= expiry;
}

static SSL_TICKET_RETURN judge_ticket(SSL *ssl, SSL_SESSION *session, const unsigned char *name,
                                      size_t name_size, SSL_TICKET_STATUS status, void *unused)
{
    (void)name;
    (void)name_size;
    (void)unused;
    if (status != SSL_TICKET_SUCCESS || has_expired(session))
        return SSL_TICKET_RETURN_IGNORE_RENEW;
    /* A TLS 1.3 client uses each ticket once: RFC 8446, C.4. */
    return SSL_version(ssl) >= TLS1_3_VERSION ? SSL_TICKET_RETURN_USE_RENEW : SSL_TICKET_RETURN_USE;
}

static bool attach(struct tls_tickets *tickets, SSL_CTX *ssl)
{
    static const unsigned char name[] = "tpoold";

    SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_timeout(ssl, PERIOD_S);
    return SSL_CTX_set_app_data(ssl, tickets) && SSL_CTX_set_num_tickets(ssl, 1) &&
           SSL_CTX_set_session_id_context(ssl, name, sizeof(name)) &&
           SSL_CTX_set_tlsext_ticket_key_evp_cb(ssl, on_key_needed) &&
           SSL_CTX_set_session_ticket_cb(ssl, record_expiry, judge_ticket, NULL);
}

struct tls_tickets *tls_tickets_new(SSL_CTX *ssl, struct error *error)
{
    struct tls_tickets *tickets = shared_map(sizeof(*tickets));

    if (tickets == NULL) {
        error_set(error, "cannot map the keys of TLS tickets: %m");
        return NULL;
    }
    if (shared_lock_init(&tickets->lock) != 0 || !attach(tickets, ssl)) {
        tls_tickets_free(tickets);
        error_set(error, "cannot set up TLS tickets: out of memory");
        return NULL;
    }
    return tickets;
}

void tls_tickets_free(struct tls_tickets *tickets)
{
    shared_unmap(tickets, sizeof(*tickets));
}
