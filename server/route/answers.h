/* The router's own handlers, for requests that no route takes. */
#ifndef SERVER_ROUTE_ANSWERS_H
#define SERVER_ROUTE_ANSWERS_H

#include <tpoold.h>

void answer_not_found(tpoold_request_t *request);
void answer_wrong_method(tpoold_request_t *request);

/* For a path, or for the whole server: OPTIONS *. */
void answer_options(tpoold_request_t *request);

#endif
