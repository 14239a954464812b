/* This folder in a build without OpenSSL. No context can be made, so nothing else is reached. */
#include "server/net/tls/tls.h"

#define CAUSE "this tpoold was configured --without-openssl"

struct tls_context *tls_context_new(const struct config *config, const struct tls_context *previous,
                                    struct error *error)
{
    (void)config;
    (void)previous;
    error_set(error, "--https: " CAUSE);
    return NULL;
}

int tls_context_export(const struct tls_context *context, const struct config *config,
                       struct error *error)
{
    (void)context;
    (void)config;
    return error_set(error, "--tls-cert-out: " CAUSE);
}

void tls_context_free(struct tls_context *context)
{
    (void)context;
}

struct transport_source *tls_source(struct tls_context *context)
{
    (void)context;
    return NULL;
}

FILE *tls_client_open(int fd, struct error *error)
{
    (void)fd;
    error_set(error, "this tpoold was built without OpenSSL, which HTTPS needs");
    return NULL;
}
