/* A body in gzip or deflate, by the Content-Encoding among its header lines. A body with no coding,
 * another one, or several is left as it is. */
#ifndef SERVER_ENDPOINTS_SHARED_UNPACK_H
#define SERVER_ENDPOINTS_SHARED_UNPACK_H

#include "server/base/arena.h"

enum unpack_result {
    UNPACK_DONE,
    UNPACK_CORRUPT,
    UNPACK_TOO_LARGE,
    UNPACK_NO_MEMORY,
};

struct unpacked {
    enum unpack_result result;
    struct span body; /* as it was given, after a failure */
    const char *flaw; /* static, for UNPACK_CORRUPT */
};

/* Into `arena`, and to `limit` bytes at most. */
struct unpacked unpack(struct arena *arena, struct span fields, struct span body, size_t limit);

/* The most that this can give for a body of that size; 0 if it would be left as it is. */
uint64_t unpack_most_bytes(struct span fields, uint64_t body_size, uint64_t limit);

#endif
