/* nghttp2's allocator. It charges --max-buffered, and keeps small blocks for reuse, as each request
 * takes several. Only the loop's thread uses it. */
#ifndef SERVER_WIRE_HTTP2_MEMORY_H
#define SERVER_WIRE_HTTP2_MEMORY_H

#include <nghttp2/nghttp2.h>

#include "server/exchange/exchange.h"

#define HTTP2_MEMORY_CLASSES 16

struct http2_memory {
    nghttp2_mem calls;
    struct budget *budget;
    size_t held_bytes;
    struct spares spares[HTTP2_MEMORY_CLASSES]; /* by size */
};

/* It starts as zeros, and must last until `all` is closed. */
void http2_memory_open(struct http2_memory *memory, struct exchanges *all);

/* Whether there is room for another connection. */
bool http2_memory_admits_session(const struct http2_memory *memory);

/* A block that --max-buffered counts but cannot refuse: all the streams of a connection would fail
 * with it. NULL if the system has no memory. */
void *http2_memory_insist(struct http2_memory *memory, size_t size);

/* Takes NULL too. */
void http2_memory_release(void *data);

#endif
