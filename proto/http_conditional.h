/* Conditional and range requests (RFC 9110, 13 and 14): which status, and which bytes of a
 * resource, a request should get. */
#ifndef PROTO_HTTP_CONDITIONAL_H
#define PROTO_HTTP_CONDITIONAL_H

#include <time.h>

#include "proto/span.h"

enum {
    HTTP_CONTENT_RANGE_MAX = 72
};

/* One that exists. */
struct http_resource {
    struct span etag; /* as in ETag, with its quotes; empty if it has none */
    time_t modified;  /* 0 if unknown */
    uint64_t size;
    bool serves_ranges;
};

struct http_selection {
    int status; /* 200, 206, 304, 412 or 416 */
    uint64_t offset;
    uint64_t size; /* 0 unless the status is 200 or 206 */
};

/* Judges If-Match, If-Unmodified-Since, If-None-Match, If-Modified-Since, If-Range and Range, in
 * that order, in `fields`: lines for http_field_next. `now` dates a year of two digits.
 *
 * An empty or malformed field is ignored, but a tag may lack its quotes. A request for several
 * ranges that each hold some bytes gets the whole resource, as 14.2 allows. */
struct http_selection http_select(const struct http_resource *resource, struct span method,
                                  struct span fields, time_t now);

/* The value of Content-Range. Adds no terminator, and returns the end of what it wrote. */
char *http_put_content_range(char *out, struct http_selection selection, uint64_t total_size);

/* Whether this can stand in ETag: "text" or W/"text", with no space or quote in the text. */
bool http_is_etag(struct span tag);

/* Reads the three forms of an HTTP date (RFC 9110, 5.6.7); http_put_date writes the first. A year
 * of two digits is the latest such that is at most 50 years after `now`. */
bool http_date_parse(struct span text, time_t now, time_t *when);

#endif
