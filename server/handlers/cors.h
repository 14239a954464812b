/* --cors-origin: which web pages a browser lets read our replies. */
#ifndef SERVER_HANDLERS_CORS_H
#define SERVER_HANDLERS_CORS_H

#include <tpoold.h>

#include "proto/http_head.h"

struct string_list;

/* Whether this is a browser's question on behalf of one of `origins`. */
bool cors_is_preflight(const struct string_list *origins, const char *raw,
                       const struct http_head *head);

/* Allows whatever was asked, so that the page sees the real answer, be that a 404 or a 405. */
void cors_answer_preflight(tpoold_request_t *request);

/* Adds to a head that is otherwise complete, unless its handler has named an origin itself. */
void cors_add_headers(tpoold_request_t *request, const struct string_list *origins);

#endif
