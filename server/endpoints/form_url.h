/* A form in application/x-www-form-urlencoded. */
#ifndef SERVER_ENDPOINTS_FORM_URL_H
#define SERVER_ENDPOINTS_FORM_URL_H

#include "server/endpoints/form.h"

/* Ready for form_index. `body` holds FORM_MAX_BYTES at most. */
struct form form_url_open(struct span body);

/* The most memory that such a form takes: about 2.5 times its size. */
uint64_t form_url_bytes(uint64_t body_size);

#endif
