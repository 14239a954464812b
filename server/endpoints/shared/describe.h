/* A request, described in httpbin's JSON. */
#ifndef SERVER_ENDPOINTS_SHARED_DESCRIBE_H
#define SERVER_ENDPOINTS_SHARED_DESCRIBE_H

#include "server/json/json.h"

/* The members to write. */
enum {
    DESCRIBE_ARGS = 1 << 0,
    DESCRIBE_BODY = 1 << 1, /* data, files and form */
    DESCRIBE_HEADERS = 1 << 2,
    DESCRIBE_JSON = 1 << 3, /* only with DESCRIBE_BODY */
    DESCRIBE_METHOD = 1 << 4,
    DESCRIBE_ORIGIN = 1 << 5,
    DESCRIBE_URL = 1 << 6,

    DESCRIBE_GET = DESCRIBE_ARGS | DESCRIBE_HEADERS | DESCRIBE_ORIGIN | DESCRIBE_URL,
    DESCRIBE_POST = DESCRIBE_GET | DESCRIBE_BODY | DESCRIBE_JSON,
};

/* Into an object that the caller has begun. Not for DESCRIBE_BODY. */
void describe_members(struct json *json, unsigned members);

/* As the whole body of the reply, in further steps if it is large. */
void describe_reply(tpoold_request_t *request, unsigned members);

/* The most memory that /post and its kin take, beyond the body and 256 KiB, for a request with
 * this head. It is a few KiB, unless the body is a form or is compressed. Any thread may ask. */
uint64_t describe_working_bytes(const struct config *config, const struct head *head,
                                uint64_t body_size);

#endif
