/* Reading a bundle: a file of certificates and revocation lists, each in PEM or DER form. OpenSSL's
 * own readers pass over whatever they do not expect, and so could leave a revocation unread. */
#include <errno.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <sys/stat.h>

#include "server/net/tls/tls_private.h"

#define BEGIN "-----BEGIN "
#define END "-----END "
#define DASHES "-----"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define DER_SEQUENCE 0x30

struct reader {
    const struct tls_bundle_file *file;
    struct tls_bundle *bundle;
    struct error *error;
    const char *at;
    const char *end;
    unsigned line; /* of `at` */
};

/* ---- Saying what is not taken ---- */

static int fail(const struct reader *reader, const char *cause)
{
    return error_set(reader->error, "%s %s: line %u: %s", reader->file->option, reader->file->path,
                     reader->line, cause);
}

/* Each kind is named once, where it first comes. */
static int skip(const struct reader *reader, const char *kind)
{
    struct error *note = &reader->bundle->skipped;

    if (note->text[0] == '\0')
        error_set(note, "%s %s: ignoring %s at line %u", reader->file->option, reader->file->path,
                  kind, reader->line);
    else if (strstr(note->text, kind) == NULL)
        error_set(note, "%s, and %s at line %u", note->text, kind, reader->line);
    return 0;
}

/* ---- Objects ---- */

static int take_certificate(const struct reader *reader, X509 *certificate)
{
    if (sk_X509_push(reader->bundle->certificates, certificate) > 0)
        return 0;
    X509_free(certificate);
    return fail(reader, "out of memory");
}

static int take_list(const struct reader *reader, X509_CRL *list)
{
    if (reader->file->has_lists && sk_X509_CRL_push(reader->bundle->lists, list) > 0)
        return 0;
    X509_CRL_free(list);
    return reader->file->has_lists
               ? fail(reader, "out of memory")
               : skip(reader, "a revocation list (it belongs in --tls-client-ca)");
}

static void advance_to(struct reader *reader, const char *place)
{
    for (; reader->at < place; reader->at++)
        reader->line += *reader->at == '\n';
}

/* Returns 1 if there is one here, and takes it; else 0 or -1. */
static int read_der(struct reader *reader)
{
    const unsigned char *next = (const unsigned char *)reader->at;
    long size = reader->end - reader->at;

    if (*next != DER_SEQUENCE)
        return 0;
    X509 *certificate = d2i_X509(NULL, &next, size);
    X509_CRL *list = certificate == NULL ? d2i_X509_CRL(NULL, &next, size) : NULL;

    ERR_clear_error();
    if (certificate == NULL && list == NULL)
        return 0;
    int result = list != NULL ? take_list(reader, list) : take_certificate(reader, certificate);
    advance_to(reader, (const char *)next);
    return result == 0 ? 1 : -1;
}

static bool ends_with(const char *label, const char *ending)
{
    return strlen(label) >= strlen(ending) &&
           strcmp(label + strlen(label) - strlen(ending), ending) == 0;
}

/* A block of an unknown kind, such as PKCS7, might hold a list. */
static int take_block(const struct reader *reader, const char *label, const unsigned char *data,
                      long size)
{
    const unsigned char *end = data + size;
    X509 *certificate = NULL;
    X509_CRL *list = NULL;

    if (ends_with(label, "PRIVATE KEY"))
        return reader->file->has_key ? 0 : skip(reader, "a private key");
    if (ends_with(label, "PARAMETERS") || ends_with(label, "PUBLIC KEY") ||
        ends_with(label, "REQUEST"))
        return skip(reader, "a block that is not a certificate");
    if (strcmp(label, PEM_STRING_X509_CRL) == 0)
        list = d2i_X509_CRL(NULL, &data, size);
    else if (strcmp(label, PEM_STRING_X509) == 0 || strcmp(label, PEM_STRING_X509_OLD) == 0 ||
             strcmp(label, PEM_STRING_X509_TRUSTED) == 0)
        certificate = d2i_X509_AUX(NULL, &data, size);
    else
        return fail(reader, "this block is neither a certificate nor a revocation list");

    if (data == end && (list != NULL || certificate != NULL))
        return list != NULL ? take_list(reader, list) : take_certificate(reader, certificate);
    X509_free(certificate);
    X509_CRL_free(list);
    return fail(reader, "this block is damaged");
}

static const char *find(const char *from, const char *end, const char *text)
{
    return memmem(from, (size_t)(end - from), text, strlen(text));
}

/* It finds the block's end itself, as `cat` may have left no line end before the next object. */
static int read_pem(struct reader *reader)
{
    const char *last = find(reader->at, reader->end, END);
    const char *end = last != NULL ? find(last + strlen(END), reader->end, DASHES) : NULL;

    if (end == NULL || find(reader->at + 1, last, BEGIN) != NULL)
        return fail(reader, "this block has no end");
    end += strlen(DASHES);

    BIO *block = BIO_new_mem_buf(reader->at, (int)(end - reader->at));
    char *label = NULL;
    char *headers = NULL;
    unsigned char *data = NULL;
    long size = 0;
    int result = block != NULL && PEM_read_bio(block, &label, &headers, &data, &size)
                     ? take_block(reader, label, data, size)
                     : fail(reader, "this block is damaged");

    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_clear_free(data, (size_t)size);
    BIO_free(block);
    advance_to(reader, end);
    return result;
}

/* ---- What lies between them ---- */

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Any DER has control bytes, so it cannot pass for text. Nor can the edge of a block that is
 * indented, or whose other edge is damaged. */
static int read_text_line(struct reader *reader)
{
    const char *line_end = find(reader->at, reader->end, "\n");
    const char *end = line_end != NULL ? line_end + 1 : reader->end;
    const char *first = NULL;

    for (const char *byte = reader->at; byte < end; byte++) {
        if (is_space(*byte))
            continue;
        if ((unsigned char)*byte < ' ')
            return fail(reader, "these bytes are neither a certificate nor a revocation list");
        if (first == NULL)
            first = byte;
    }
    if (first != NULL && *first != '#') {
        if (find(first, end, "--BEGIN ") != NULL || find(first, end, "--END ") != NULL)
            return fail(reader, "a block must start with " BEGIN "at the start of a line");
        skip(reader, "text");
    }
    advance_to(reader, end);
    return 0;
}

static bool is_at(const struct reader *reader, const char *text)
{
    return (size_t)(reader->end - reader->at) >= strlen(text) &&
           memcmp(reader->at, text, strlen(text)) == 0;
}

static int read_next(struct reader *reader)
{
    if (is_at(reader, BYTE_ORDER_MARK)) {
        reader->at += strlen(BYTE_ORDER_MARK);
        return 0;
    }
    if (is_at(reader, BEGIN))
        return read_pem(reader);

    int result = read_der(reader);
    return result == 0 ? read_text_line(reader) : MIN(result, 0);
}

/* ---- The file ---- */

/* A memory BIO wipes what it frees, and the file may hold a key. */
static BIO *load(const struct tls_bundle_file *file, struct error *error)
{
    FILE *stream = fopen(file->path, "re");
    BIO *content = stream != NULL ? BIO_new(BIO_s_mem()) : NULL;
    struct stat facts;
    bool is_good = content != NULL && fstat(fileno(stream), &facts) == 0;
    char block[BUFSIZ];

    /* A pipe's size shows only as it is read. */
    for (size_t size = 0; is_good && (size = fread(block, 1, sizeof(block), stream)) > 0;) {
        errno = EFBIG;
        is_good =
            MAX((size_t)facts.st_size, BIO_ctrl_pending(content) + size) <= TLS_BUNDLE_MAX_BYTES &&
            BIO_write(content, block, (int)size) == (int)size;
    }
    if (!is_good || ferror(stream)) {
        error_set(error, "%s %s: %m", file->option, file->path);
        BIO_free(content);
        content = NULL;
    }
    OPENSSL_cleanse(block, sizeof(block));
    if (stream != NULL)
        (void)fclose(stream);
    return content;
}

int tls_bundle_read(struct tls_bundle *bundle, const struct tls_bundle_file *file,
                    struct error *error)
{
    *bundle = (struct tls_bundle){sk_X509_new_null(), sk_X509_CRL_new_null(), {""}};
    if (bundle->certificates == NULL || bundle->lists == NULL)
        return error_set(error, "%s %s: out of memory", file->option, file->path);

    BIO *content = load(file, error);
    if (content == NULL)
        return -1;

    char *bytes = NULL;
    long size = BIO_get_mem_data(content, &bytes);
    struct reader reader = {file, bundle, error, bytes, size > 0 ? bytes + size : bytes, 1};
    int result = 0;

    while (result == 0 && reader.at != reader.end)
        result = read_next(&reader);
    BIO_free(content);
    if (result == 0 && sk_X509_num(bundle->certificates) == 0)
        return error_set(error, "%s %s: found no valid certificate", file->option, file->path);
    return result;
}

void tls_bundle_free(struct tls_bundle *bundle)
{
    sk_X509_pop_free(bundle->certificates, X509_free);
    sk_X509_CRL_pop_free(bundle->lists, X509_CRL_free);
}
