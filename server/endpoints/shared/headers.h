/* A request's headers as httpbin shows them, and what they say of the way it came. */
#ifndef SERVER_ENDPOINTS_SHARED_HEADERS_H
#define SERVER_ENDPOINTS_SHARED_HEADERS_H

#include "server/endpoints/shared/fields.h"

/* Names are in Title-Case, and the first item of each holds all its values, joined. */
struct fields headers_read(tpoold_request_t *request);

/* Writes the member "headers". */
void headers_write(const struct fields *headers, struct json *json);

/* Whether the client used TLS: what a proxy says in X-Forwarded-*, else what we see. */
bool headers_say_https(const struct fields *headers, const tpoold_request_t *request);

/* The host and port that the client asked for. Never empty. */
struct span headers_host(const tpoold_request_t *request);

/* The absolute URL, on that host, of a path and a query, which may be empty. */
struct span headers_url(const struct fields *headers, tpoold_request_t *request, struct span path,
                        struct span query);

#endif
