/* --cors-origin: which web pages a browser lets read our replies. */
#ifndef SERVER_EXCHANGE_CORS_H
#define SERVER_EXCHANGE_CORS_H

#include <tpoold.h>

#include "proto/http_head.h"
#include "server/base/buffer.h"

struct string_list;

/* Whether this is a browser's question on behalf of one of `origins`. */
bool cors_is_preflight(const struct string_list *origins, const char *raw,
                       const struct http_head *head);

/* Allows whatever was asked, so that the page sees the real answer, be that a 404 or a 405. */
void cors_answer_preflight(tpoold_request_t *request);

/* Adds to a reply's field lines, which fill `lines` from `start`, unless they name an origin
 * already. `head` is the request's, and is complete. */
void cors_add_headers(const struct string_list *origins, const char *raw,
                      const struct http_head *head, struct buffer *lines, size_t start);

#endif
