/* The end of one of Nettle's hashes, a call whose arguments changed in its version 4. */
#ifndef SERVER_BASE_DIGEST_H
#define SERVER_BASE_DIGEST_H

#include <nettle/nettle-meta.h>
#include <nettle/version.h>

/* Writes kind->digest_size bytes. */
static inline void digest_finish(const struct nettle_hash *kind, void *state, uint8_t *digest)
{
#if NETTLE_VERSION_MAJOR >= 4
    kind->digest(state, digest);
#else
    kind->digest(state, kind->digest_size, digest);
#endif
}

#endif
