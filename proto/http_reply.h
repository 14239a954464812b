/* The pieces of an HTTP/1.1 reply. Each writer fills memory that the caller has sized by the
 * bound beside it, adds no terminator, and returns the end of what it wrote. */
#ifndef PROTO_HTTP_REPLY_H
#define PROTO_HTTP_REPLY_H

#include <time.h>

#include "proto/span.h"

#define HTTP_CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"
#define HTTP_LAST_CHUNK "0\r\n\r\n"

enum {
    HTTP_DATE_BYTES = 29,
    HTTP_NUMBER_MAX = 20,
    HTTP_STATUS_LINE_MAX = 64,
    HTTP_FRAMING_MAX = 64,
    HTTP_CHUNK_SIZE_MAX = 18,
};

/* Of a reply that ends a request. */
enum {
    HTTP_STATUS_MIN = 200,
    HTTP_STATUS_MAX = 599,
};

/* "Not Found"; for a status without a name, "Unknown". */
const char *http_status_text(int status);

/* False for 1xx, 204 and 304. */
static inline bool http_status_has_body(int status)
{
    return status == 200 || (status > 200 && status != 204 && status != 304);
}

/* In decimal. */
char *http_put_number(char *out, uint64_t number);

/* "Sun, 06 Nov 1994 08:49:37 GMT", for the years 1970 to 9999. Worth caching for its second. */
char *http_put_date(char *out, time_t when);

/* "HTTP/1.1 200 OK\r\n", for a status from 100 to 999. */
char *http_put_status_line(char *out, int status);

struct http_framing {
    int64_t length;        /* for Content-Length; negative for none */
    bool chunked;          /* instead of a length */
    bool keep_alive;       /* false says "Connection: close" */
    uint8_t minor_version; /* the request's: HTTP/1.0 must be told that the connection stays */
};

/* The Content-Length, Transfer-Encoding and Connection lines that apply; not the empty line. */
char *http_put_framing(char *out, struct http_framing framing);

/* The line that opens a chunk: "1f\r\n". The caller ends the chunk's data with "\r\n". */
char *http_put_chunk_size(char *out, uint64_t size);

/* Whether these can stand in a field line: a token; text with no control character but tab. */
bool http_is_field_name(struct span name);
bool http_is_field_value(struct span value);

#endif
