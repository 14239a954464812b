/* Base64 (RFC 4648). */
#ifndef PROTO_BASE64_H
#define PROTO_BASE64_H

#include "proto/span.h"

static inline size_t base64_encoded_size(size_t size)
{
    return (size + 2) / 3 * 4;
}

/* Writes the standard alphabet, padded, and returns the end of what it wrote. */
char *base64_encode(char *out, struct span bytes);

/* Reads the standard or the URL alphabet, padded or not. Writes at most text.size bytes, and
 * leaves `bytes` viewing them. False for anything else. */
bool base64_decode(char *out, struct span text, struct span *bytes);

#endif
