/* A chunked request body (RFC 9112, 7.1), decoded as it arrives. Extensions are checked and
 * dropped. The outcome does not depend on how the bytes were split. */
#ifndef PROTO_HTTP_CHUNKED_H
#define PROTO_HTTP_CHUNKED_H

#include "proto/http_head.h"

/* Zeros before each body. */
struct http_chunked {
    const struct http_error *error; /* after HTTP_BAD */
    uint64_t body_bytes;            /* decoded so far */
    uint64_t chunk_bytes;           /* of the current chunk, still to come */

    /* The decoder's own. */
    uint64_t extra_bytes;
    uint8_t state;
};

/* One call's arguments and results. */
struct http_chunked_io {
    struct span input; /* bytes not yet given; what is left of it follows the body */

    /* Where decoded bytes go; it advances past them. It may be the input's own address, or lie
     * before it in the same buffer. NULL only checks the framing. */
    char *output;

    struct span trailers; /* set: the part of the input that was field lines after the data */

    size_t max_body_bytes; /* of decoded data: 413, as soon as a chunk's size says so */

    /* 431 for longer trailers. Also how far extensions and leading zeros may outweigh the data
     * that they come with: 413. */
    size_t max_trailer_bytes;
};

/* HTTP_MORE means that all of the input was used, so none need be kept. */
enum http_result http_chunked_decode(struct http_chunked *chunked, struct http_chunked_io *io);

#endif
