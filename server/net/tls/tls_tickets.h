/* Resumption, by ticket alone: a cache of sessions would be one worker's. The tickets' keys are in
 * memory that the workers share, and whichever first needs a new one makes it for all. */
#ifndef SERVER_NET_TLS_TLS_TICKETS_H
#define SERVER_NET_TLS_TLS_TICKETS_H

#include <openssl/ssl.h>

#include "server/base/error.h"

/* Has `ssl` issue and take tickets, and uses its app data for that. Call it before fork. Each call
 * starts with no key, so no session outlives the authorities and revocation lists that admitted
 * it. NULL on failure. */
struct tls_tickets *tls_tickets_new(SSL_CTX *ssl, struct error *error);

/* Frees this process's view of the keys. Takes NULL too. */
void tls_tickets_free(struct tls_tickets *tickets);

#endif
