/* What gRPC adds to HTTP: its content type, its codes, its deadline, and the framing of messages.
 * Nothing here looks inside a message. */
#ifndef PROTO_GRPC_H
#define PROTO_GRPC_H

#include "proto/span.h"

#define GRPC_CONTENT_TYPE "application/grpc"

#define GRPC_PREFIX_BYTES 5 /* before each message */

enum grpc_code {
    GRPC_OK = 0,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
};

/* With any suffix such as "+proto". gRPC-Web is another protocol. */
bool grpc_is_content_type(struct span value);

/* The code for a call that the server refuses with this HTTP status. */
enum grpc_code grpc_code_for(int status);

/* The HTTP status that stands for a code. One that gRPC does not define is as UNKNOWN. */
int grpc_status_for(uint64_t code);

/* Reads a grpc-timeout such as "250m". The result is capped at INT64_MAX, so it can be added to a
 * clock. */
bool grpc_parse_timeout(struct span value, uint64_t *ns);

/* Writes the prefix of a message that is not compressed. */
void grpc_put_prefix(char out[GRPC_PREFIX_BYTES], uint32_t length);

/* Follows a run of messages, each a flag, four bytes of length, and that many bytes. It starts as
 * zeros. */
struct grpc_framing {
    uint8_t prefix_size; /* of the next message, so far */
    uint32_t length;     /* what those bytes say */
    uint32_t bytes_left; /* of the message that has begun */
};

/* Moves past `bytes`, however the run is split. GRPC_OK; GRPC_RESOURCE_EXHAUSTED at a message
 * longer than `max_bytes`; or GRPC_INTERNAL at a flag that is neither 0 nor 1. */
enum grpc_code grpc_framing_read(struct grpc_framing *framing, struct span bytes, size_t max_bytes);

static inline bool grpc_framing_is_between_messages(const struct grpc_framing *framing)
{
    return framing->prefix_size == 0 && framing->bytes_left == 0;
}

#endif
