/* zlib on a request's memory. Its lack fails the request, and a stream need not be ended. */
#ifndef SERVER_ENDPOINTS_SHARED_ZLIB_MEMORY_H
#define SERVER_ENDPOINTS_SHARED_ZLIB_MEMORY_H

#define ZLIB_CONST
#include <tpoold.h>
#include <zlib.h>

/* Added to the window's bits, this selects gzip's wrapper. */
#define ZLIB_GZIP_WRAPPER 16

static inline void *zlib_memory_take(void *request, unsigned count, unsigned size)
{
    return tpoold_alloc(request, (size_t)count * size);
}

static inline void zlib_memory_leave(void *request, void *memory)
{
    (void)request;
    (void)memory;
}

static inline z_stream zlib_memory_stream(tpoold_request_t *request)
{
    return (z_stream){.zalloc = zlib_memory_take, .zfree = zlib_memory_leave, .opaque = request};
}

#endif
