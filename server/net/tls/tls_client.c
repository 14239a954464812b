#include <openssl/ssl.h>
#include <unistd.h>

#include "server/net/tls/tls.h"
#include "server/net/tls/tls_private.h"

static ssize_t read_some(void *ssl, char *data, size_t size)
{
    size_t count;
    return SSL_read_ex(ssl, data, size, &count) == 1 ? (ssize_t)count : -1;
}

static ssize_t write_all(void *ssl, const char *data, size_t size)
{
    size_t count;
    return SSL_write_ex(ssl, data, size, &count) == 1 ? (ssize_t)count : 0;
}

static int close_both(void *ssl)
{
    int fd = SSL_get_fd(ssl);

    (void)SSL_shutdown(ssl);
    SSL_free(ssl);
    return close(fd);
}

FILE *tls_client_open(int fd, struct error *error)
{
    static const cookie_io_functions_t calls = {read_some, write_all, NULL, close_both};
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *ssl = context != NULL ? SSL_new(context) : NULL;
    FILE *stream = NULL;

    SSL_CTX_free(context);
    if (ssl == NULL || SSL_set_fd(ssl, fd) != 1 || SSL_connect(ssl) != 1)
        error_set(error, "the TLS handshake failed: %s", tls_take_cause());
    else if ((stream = fopencookie(ssl, "r+", calls)) == NULL)
        error_set(error, "fopencookie: %m");
    if (stream == NULL)
        SSL_free(ssl);
    return stream;
}
