/* The server's certificate and key, and the authorities of its clients. Every error names the
 * option and the file. */
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/base/report.h"
#include "server/config/config.h"
#include "server/net/tls/tls_private.h"

/* ---- Files ---- */

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat file;
    struct stat other;

    return other_path != NULL && stat(path, &file) == 0 && stat(other_path, &other) == 0 &&
           file.st_dev == other.st_dev && file.st_ino == other.st_ino;
}

static int read_bundle(struct tls_bundle *bundle, const char *option, const char *path,
                       const struct config *config, struct error *error)
{
    struct tls_bundle_file file = {
        .option = option,
        .path = path,
        .has_key = is_same_file(path, config->tls_key),
        .has_lists = path == config->tls_client_ca || is_same_file(path, config->tls_client_ca),
    };

    return tls_bundle_read(bundle, &file, error);
}

/* OpenSSL's words for a file with nothing of the right kind in it would help nobody. */
static int fail_to_load(struct error *error, const char *option, const char *path,
                        const char *wanted)
{
    unsigned long code = ERR_peek_error();
    const char *cause = tls_take_cause();

    if (ERR_SYSTEM_ERROR(code) || ERR_GET_LIB(code) == ERR_LIB_SSL)
        return error_set(error, "%s %s: %s", option, path, cause);
    return error_set(error, "%s %s: found no valid %s in PEM form (%s)", option, path, wanted,
                     cause);
}

/* By default OpenSSL would ask at the terminal, and a reload would hang there. */
static int refuse_passphrase(char *passphrase, int size, int writing, void *was_asked)
{
    (void)passphrase;
    (void)size;
    (void)writing;
    *(bool *)was_asked = true;
    return -1;
}

static EVP_PKEY *read_key(const char *path, struct error *error)
{
    BIO *file = BIO_new_file(path, "re");
    bool is_encrypted = false;
    EVP_PKEY *key =
        file != NULL ? PEM_read_bio_PrivateKey(file, NULL, refuse_passphrase, &is_encrypted) : NULL;

    BIO_free(file);
    if (is_encrypted)
        error_set(error, "--tls-key %s: the key needs a passphrase; remove it with openssl pkey",
                  path);
    else if (key == NULL)
        fail_to_load(error, "--tls-key", path, "private key");
    return key;
}

static bool use_chain(SSL_CTX *ssl, STACK_OF(X509) * chain)
{
    bool is_used = SSL_CTX_use_certificate(ssl, sk_X509_value(chain, 0));

    for (int i = 1; is_used && i < sk_X509_num(chain); i++)
        is_used = SSL_CTX_add1_chain_cert(ssl, sk_X509_value(chain, i));
    return is_used;
}

static int load_identity(struct tls_context *context, const struct config *config,
                         struct error *error)
{
    SSL_CTX *ssl = context->ssl;

    if (read_bundle(&context->chain, "--tls-cert", config->tls_cert, config, error) != 0)
        return -1;
    if (!use_chain(ssl, context->chain.certificates))
        return fail_to_load(error, "--tls-cert", config->tls_cert, "certificate");

    EVP_PKEY *key = read_key(config->tls_key, error);
    int result = 0;

    if (key == NULL)
        return -1;
    if (!X509_check_private_key(SSL_CTX_get0_certificate(ssl), key))
        result =
            error_set(error, "--tls-key %s does not match the first certificate in --tls-cert %s",
                      config->tls_key, config->tls_cert);
    else if (!SSL_CTX_use_PrivateKey(ssl, key))
        result = fail_to_load(error, "--tls-key", config->tls_key, "private key");
    EVP_PKEY_free(key);
    return result;
}

/* ---- The temporary certificate, whose key exists only in memory ---- */

enum {
    BACKDATED_DAYS = 1, /* for clients whose clocks are behind */
    VALID_DAYS = 820,   /* Apple's clients refuse more than 825 */
};

/* It is no authority, so whoever trusts it trusts nothing else by that. */
static const struct {
    int id;
    const char *value;
} extensions[] = {
    {NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1"},
    {NID_basic_constraints, "critical,CA:FALSE"},
    {NID_ext_key_usage, "serverAuth"},
    {NID_subject_key_identifier, "hash"},
    {NID_authority_key_identifier, "keyid:always"},
};

static bool add_extensions(X509 *certificate)
{
    X509V3_CTX maker = {0};
    bool added = true;

    X509V3_set_ctx(&maker, certificate, certificate, NULL, NULL, 0);
    for (size_t i = 0; added && i < ARRAY_SIZE(extensions); i++) {
        X509_EXTENSION *extension =
            X509V3_EXT_conf_nid(NULL, &maker, extensions[i].id, extensions[i].value);

        added = extension != NULL && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return added;
}

static bool add_name_entry(X509_NAME *name, const char *field, const char *text)
{
    return X509_NAME_add_entry_by_txt(name, field, MBSTRING_ASC, (const unsigned char *)text, -1,
                                      -1, 0);
}

/* The serial is random, as browsers refuse two certificates with one issuer and serial. */
static bool set_identity(X509 *certificate)
{
    X509_NAME *name = X509_NAME_new();
    uint64_t serial;
    bool is_set = name != NULL && RAND_bytes((unsigned char *)&serial, sizeof(serial)) == 1 &&
                  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
                  add_name_entry(name, "O", "tpoold temporary certificate") &&
                  add_name_entry(name, "CN", "localhost") &&
                  X509_set_subject_name(certificate, name) &&
                  X509_set_issuer_name(certificate, name);

    X509_NAME_free(name);
    return is_set;
}

static bool fill_and_sign(X509 *certificate, EVP_PKEY *key)
{
    return X509_set_version(certificate, X509_VERSION_3) && set_identity(certificate) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -BACKDATED_DAYS, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
           X509_set_pubkey(certificate, key) && add_extensions(certificate) &&
           X509_sign(certificate, key, EVP_sha256()) > 0;
}

static bool make_temporary(SSL_CTX *ssl)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = X509_new();
    bool made = key != NULL && certificate != NULL && fill_and_sign(certificate, key) &&
                SSL_CTX_use_cert_and_key(ssl, certificate, key, NULL, 1);

    X509_free(certificate);
    EVP_PKEY_free(key);
    return made;
}

static int use_temporary(SSL_CTX *ssl, const struct tls_context *previous, struct error *error)
{
    bool done = previous != NULL && previous->is_temporary
                    ? SSL_CTX_use_cert_and_key(ssl, SSL_CTX_get0_certificate(previous->ssl),
                                               SSL_CTX_get0_privatekey(previous->ssl), NULL, 1)
                    : make_temporary(ssl);

    return done ? 0 : error_set(error, "cannot make a temporary certificate: %s", tls_take_cause());
}

/* ---- Clients' certificates ---- */

/* The lists are trusted as the authorities beside them are. */
static bool is_listed(const struct tls_bundle *bundle, X509 *certificate)
{
    for (int i = 0; i < sk_X509_CRL_num(bundle->lists); i++) {
        X509_REVOKED *entry;

        if (X509_CRL_get0_by_cert(sk_X509_CRL_value(bundle->lists, i), &entry, certificate) == 1)
            return true;
    }
    return false;
}

static bool has_signed(X509 *issuer, X509 *certificate)
{
    return X509_check_issued(issuer, certificate) == X509_V_OK &&
           X509_self_signed(certificate, 0) != 1 &&
           X509_verify(certificate, X509_get0_pubkey(issuer)) == 1;
}

/* Hands `state` down from each authority that has it to the unlisted ones that it signed. */
static void hand_down(struct tls_context *context, bool state)
{
    STACK_OF(X509) *all = context->authorities.certificates;
    int count = sk_X509_num(all);

    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (int above = 0; above < count; above++) {
            for (int i = 0; i < count && context->is_revoked[above] == state; i++) {
                X509 *below = sk_X509_value(all, i);

                if (context->is_revoked[i] != state && !is_listed(&context->authorities, below) &&
                    has_signed(sk_X509_value(all, above), below)) {
                    context->is_revoked[i] = state;
                    has_changed = true;
                }
            }
        }
    }
}

/* A client's chain ends at the first authority that is in the file, and does not show those above.
 * So one is revoked here if a revoked one signed it, unless a sound one did too: a key that has
 * been given a new certificate. */
static bool find_revoked(struct tls_context *context)
{
    STACK_OF(X509) *all = context->authorities.certificates;

    context->is_revoked = calloc((size_t)sk_X509_num(all), sizeof(bool));
    if (context->is_revoked == NULL)
        return false;
    for (int i = 0; i < sk_X509_num(all); i++)
        context->is_revoked[i] = is_listed(&context->authorities, sk_X509_value(all, i));
    hand_down(context, true);
    hand_down(context, false);
    return true;
}

static bool is_revoked(const struct tls_context *context, X509 *certificate)
{
    STACK_OF(X509) *all = context->authorities.certificates;

    for (int i = 0; i < sk_X509_num(all); i++) {
        if (context->is_revoked[i] && X509_cmp(sk_X509_value(all, i), certificate) == 0)
            return true;
    }
    return is_listed(&context->authorities, certificate);
}

/* OpenSSL's own check would demand a list from every authority, and cannot apply a root's list to
 * an intermediate that ends the chain. */
static int verify_client(X509_STORE_CTX *check, void *context)
{
    if (X509_verify_cert(check) != 1)
        return 0;

    STACK_OF(X509) *chain = X509_STORE_CTX_get0_chain(check);
    for (int i = 0; i < sk_X509_num(chain); i++) {
        if (is_revoked(context, sk_X509_value(chain, i))) {
            X509_STORE_CTX_set_error(check, X509_V_ERR_CERT_REVOKED);
            return 0;
        }
    }
    return 1;
}

/* Clients are told the names, each once, to choose a certificate by. */
static bool trust(SSL_CTX *ssl, STACK_OF(X509) * authorities)
{
    for (int i = 0; i < sk_X509_num(authorities); i++) {
        X509 *authority = sk_X509_value(authorities, i);
        bool is_first =
            X509_find_by_subject(authorities, X509_get_subject_name(authority)) == authority;

        if (!X509_STORE_add_cert(SSL_CTX_get_cert_store(ssl), authority) ||
            (is_first && !SSL_CTX_add_client_CA(ssl, authority)))
            return false;
    }
    return true;
}

static int require_client_certificates(struct tls_context *context, const struct config *config,
                                       struct error *error)
{
    SSL_CTX *ssl = context->ssl;
    const char *path = config->tls_client_ca;

    if (read_bundle(&context->authorities, "--tls-client-ca", path, config, error) != 0)
        return -1;
    if (!trust(ssl, context->authorities.certificates))
        return fail_to_load(error, "--tls-client-ca", path, "certificate");
    if (!find_revoked(context))
        return error_set(error, "--tls-client-ca %s: %m", path);
    SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_cert_verify_callback(ssl, verify_client, context);

    /* Naming an intermediate authority admits its clients, and not all of its root's. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(ssl), X509_V_FLAG_PARTIAL_CHAIN);
    return 0;
}

/* ---- Loading and saving ---- */

int tls_certificates_load(struct tls_context *context, const struct config *config,
                          const struct tls_context *previous, struct error *error)
{
    context->is_temporary = config->tls_cert == NULL;

    int result = context->is_temporary ? use_temporary(context->ssl, previous, error)
                                       : load_identity(context, config, error);
    if (result == 0 && config->tls_client_ca != NULL)
        result = require_client_certificates(context, config, error);
    ERR_clear_error();
    return result;
}

void tls_certificates_free(struct tls_context *context)
{
    tls_bundle_free(&context->chain);
    tls_bundle_free(&context->authorities);
    free(context->is_revoked);
}

static void warn_of_skipped(const struct tls_bundle *bundle)
{
    if (bundle->skipped.text[0] != '\0')
        report(TPOOL_LOG_WARN, "%s", bundle->skipped.text);
}

int tls_context_export(const struct tls_context *context, const struct config *config,
                       struct error *error)
{
    const char *path = config->tls_cert_out;

    warn_of_skipped(&context->chain);
    warn_of_skipped(&context->authorities);
    if (path == NULL)
        return 0;
    if (is_same_file(path, config->tls_cert) || is_same_file(path, config->tls_key) ||
        is_same_file(path, config->tls_client_ca))
        return error_set(error, "--tls-cert-out %s: another TLS option reads that file", path);

    BIO *file = BIO_new_file(path, "we");
    bool written = file != NULL &&
                   PEM_write_bio_X509(file, SSL_CTX_get0_certificate(context->ssl)) &&
                   BIO_flush(file) == 1;

    BIO_free(file);
    return written ? 0 : error_set(error, "--tls-cert-out %s: %s", path, tls_take_cause());
}
