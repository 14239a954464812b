/* Who may use /control and /requests, and how the two say no. */
#ifndef SERVER_ADMIN_GUARD_H
#define SERVER_ADMIN_GUARD_H

#include <tpoold.h>

/* Whether guard_admits would let it use a page that is on. */
bool guard_trusts(const tpoold_request_t *request);

/* Whether the request may go on; if not, it has been answered. `option` turns its page on. */
bool guard_admits(tpoold_request_t *request, bool is_on, const char *option);

/* Answers {"error": text, "field": field}. `field` is the name at fault, or NULL. */
void guard_refuse(tpoold_request_t *request, int status, const char *field, const char *text);

#endif
