/* --cors-origin: which web pages a browser lets read our replies. */
#ifndef SERVER_ROUTE_CORS_H
#define SERVER_ROUTE_CORS_H

#include "proto/head.h"
#include "server/base/buffer.h"

struct string_list;

/* Whether this is a browser's question on behalf of one of `origins`. */
bool cors_is_preflight(const struct string_list *origins, const struct head *head);

/* Whether the request comes from no page, from a page of the host that it names, or from one of
 * `origins`. A browser leaves this to the server for a WebSocket. */
bool cors_allows_page(const struct string_list *origins, const struct head *head);

/* Adds to a reply's field lines, unless they name an origin already. */
void cors_add_headers(const struct string_list *origins, const struct head *head,
                      struct buffer *lines);

#endif
