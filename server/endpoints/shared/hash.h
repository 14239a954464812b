/* Hashes as text. */
#ifndef SERVER_ENDPOINTS_SHARED_HASH_H
#define SERVER_ENDPOINTS_SHARED_HASH_H

#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>

#include "proto/span.h"

#define HASH_HEX_MAX (2 * SHA512_DIGEST_SIZE)

struct hash {
    const struct nettle_hash *kind; /* MD5, or one of SHA-2 */
    union {
        struct md5_ctx md5;
        struct sha256_ctx sha256;
        struct sha512_ctx sha512;
    } state;
};

void hash_start(struct hash *hash, const struct nettle_hash *kind);
void hash_add(struct hash *hash, struct span bytes);

/* Gives the hash in `hex`, in lower case. */
struct span hash_finish(struct hash *hash, char hex[HASH_HEX_MAX]);

#endif
