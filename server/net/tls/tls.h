/* TLS 1.2 and 1.3 as a transport. A build without OpenSSL has the same calls, and its
 * tls_context_new says that HTTPS is missing. */
#ifndef SERVER_NET_TLS_TLS_H
#define SERVER_NET_TLS_TLS_H

#include <stdio.h>

#include "server/base/error.h"

struct config;
struct tls_context;
struct transport_source;

/* Loads --tls-cert, --tls-key and --tls-client-ca; with no certificate, makes a temporary one.
 * Call it before fork, so that a session begun in one worker resumes in any other. On a reload,
 * `previous` is the context in use, else NULL; it is left as it is, and hands on its temporary
 * certificate. Writes no file. NULL on failure. */
struct tls_context *tls_context_new(const struct config *config, const struct tls_context *previous,
                                    struct error *error);

/* Once the log is open: warns of what was ignored in the files, and writes the certificate, without
 * its key, to --tls-cert-out if that is set. Returns 0 or -1. */
int tls_context_export(const struct tls_context *context, const struct config *config,
                       struct error *error);

/* Takes NULL too. Every socket attached to it must have been released. */
void tls_context_free(struct tls_context *context);

/* Makes TLS the transport of a listener's connections. It lasts as long as the context. */
struct transport_source *tls_source(struct tls_context *context);

/* For --probe: makes a client's handshake on a blocking socket, which becomes the stream's. It
 * trusts any certificate. NULL on failure, and `fd` is still the caller's. */
FILE *tls_client_open(int fd, struct error *error);

#endif
