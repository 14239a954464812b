/* What the files of the HTTP parser share. Nothing outside this folder includes it. */
#ifndef PROTO_HTTP_PARSE_H
#define PROTO_HTTP_PARSE_H

#include "proto/http_head.h"

/* A step returns NULL if its input is good, and leaves by this if not. */
#define HTTP_REFUSE(status, cause)                                \
    do {                                                          \
        static const struct http_error refusal = {status, cause}; \
        return &refusal;                                          \
    } while (0)

#define HTTP_STRAY_PROXY_CAUSE "a PROXY header was sent where a request was expected"

/* Bits of http_head.seen. */
enum {
    HTTP_SEEN_HOST = 1 << 0,
    HTTP_SEEN_LENGTH = 1 << 1,
    HTTP_SEEN_CODING = 1 << 2,
    HTTP_SEEN_UNKNOWN_CODING = 1 << 3,
    HTTP_SEEN_CLOSE = 1 << 4,
    HTTP_SEEN_KEEP_ALIVE = 1 << 5,
    HTTP_SEEN_UPGRADE = 1 << 6, /* in Connection */
    HTTP_SEEN_WEBSOCKET = 1 << 7,
};

static inline struct http_range http_range_of(const char *data, struct span span)
{
    return (struct http_range){(uint32_t)(span.data - data), (uint32_t)span.size};
}

/* Each takes a whole line that lies in `data`: not empty, free of control characters, and without
 * its end. */
const struct http_error *http_request_line_read(struct http_head *head, const char *data,
                                                struct span line);
const struct http_error *http_rules_read_field(struct http_head *head, const char *data,
                                               struct span line);

/* Judges the fields together, once all are read. */
const struct http_error *http_rules_finish(struct http_head *head);

#endif
