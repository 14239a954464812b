#include "server/endpoints/shared/hash.h"

#include <nettle/base16.h>

#include "server/base/digest.h"

void hash_start(struct hash *hash, const struct nettle_hash *kind)
{
    hash->kind = kind;
    kind->init(&hash->state);
}

void hash_add(struct hash *hash, struct span bytes)
{
    if (bytes.size > 0)
        hash->kind->update(&hash->state, bytes.size, (const uint8_t *)bytes.data);
}

struct span hash_finish(struct hash *hash, char hex[HASH_HEX_MAX])
{
    uint8_t digest[SHA512_DIGEST_SIZE];
    size_t size = hash->kind->digest_size;

    digest_finish(hash->kind, &hash->state, digest);
    base16_encode_update(hex, size, digest);
    return (struct span){hex, 2 * size};
}
