/* The server's certificate and key, and the authorities of its clients. Every error names the
 * option and the file. */
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include "server/config/config.h"
#include "server/net/tls/tls_private.h"

/* ---- Files ---- */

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

static int load_identity(SSL_CTX *ssl, const struct config *config, struct error *error)
{
    if (!SSL_CTX_use_certificate_chain_file(ssl, config->tls_cert))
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

static bool is_listed(STACK_OF(X509_OBJECT) * objects, X509 *certificate)
{
    for (int i = 0; i < sk_X509_OBJECT_num(objects); i++) {
        X509_CRL *list = X509_OBJECT_get0_X509_CRL(sk_X509_OBJECT_value(objects, i));
        X509_REVOKED *entry;

        if (list != NULL && X509_CRL_get0_by_cert(list, &entry, certificate) == 1)
            return true;
    }
    return false;
}

/* OpenSSL 4 deprecates the call that lends the objects, and before 3.3 there is no other. */
static bool is_revoked(X509_STORE *store, X509 *certificate)
{
#if OPENSSL_VERSION_MAJOR >= 4
    STACK_OF(X509_OBJECT) *objects = X509_STORE_get1_objects(store);
    bool is_refused = objects == NULL || is_listed(objects, certificate);

    sk_X509_OBJECT_pop_free(objects, X509_OBJECT_free);
    return is_refused;
#else
    return is_listed(X509_STORE_get0_objects(store), certificate);
#endif
}

/* The lists are trusted as the authorities beside them are. OpenSSL's own check would demand one
 * from every authority, and cannot apply a root's list to an intermediate that ends the chain. */
static int verify_client(X509_STORE_CTX *check, void *unused)
{
    (void)unused;
    if (X509_verify_cert(check) != 1)
        return 0;

    STACK_OF(X509) *chain = X509_STORE_CTX_get0_chain(check);
    for (int i = 0; i < sk_X509_num(chain); i++) {
        if (is_revoked(X509_STORE_CTX_get0_store(check), sk_X509_value(chain, i))) {
            X509_STORE_CTX_set_error(check, X509_V_ERR_CERT_REVOKED);
            return 0;
        }
    }
    return 1;
}

static int require_client_certificates(SSL_CTX *ssl, const char *path, struct error *error)
{
    STACK_OF(X509_NAME) *names =
        SSL_CTX_load_verify_file(ssl, path) ? SSL_load_client_CA_file(path) : NULL;

    if (names == NULL)
        return fail_to_load(error, "--tls-client-ca", path, "certificate");
    SSL_CTX_set_client_CA_list(ssl, names);
    SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_cert_verify_callback(ssl, verify_client, NULL);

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
                                       : load_identity(context->ssl, config, error);
    if (result == 0 && config->tls_client_ca != NULL)
        result = require_client_certificates(context->ssl, config->tls_client_ca, error);
    ERR_clear_error();
    return result;
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat file;
    struct stat other;

    return other_path != NULL && stat(path, &file) == 0 && stat(other_path, &other) == 0 &&
           file.st_dev == other.st_dev && file.st_ino == other.st_ino;
}

int tls_context_export(const struct tls_context *context, const struct config *config,
                       struct error *error)
{
    const char *path = config->tls_cert_out;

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
