/* The certificate that --https serves when it is given none. Its key exists only in memory. */
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "server/net/tls/tls_context.h"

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

bool tls_temporary_make(SSL_CTX *ssl)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = X509_new();
    bool made = key != NULL && certificate != NULL && fill_and_sign(certificate, key) &&
                SSL_CTX_use_cert_and_key(ssl, certificate, key, NULL, 1);

    X509_free(certificate);
    EVP_PKEY_free(key);
    return made;
}
