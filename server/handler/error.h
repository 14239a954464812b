/* The reply to a request that has failed: what it keeps of the reply so far, and what it says. */
#ifndef SERVER_HANDLER_ERROR_H
#define SERVER_HANDLER_ERROR_H

#include "server/handler/problem.h"

/* Notes the headers so far as the `before` hooks' own, which every later reply keeps. */
void error_keep_hook_headers(struct tpoold_request *request);

/* Appends those. Any thread may call this, also while another runs the handler. */
void error_add_hook_headers(const struct request_input *input, struct buffer *lines);

/* tpoold_error for an error of the server's own, which a module may word. Its strings must last as
 * long as the request. */
void error_report(struct tpoold_request *request, struct problem problem);

/* When a step has returned: makes the reply for the request's failure, which is not for memory. The
 * head must not have been sent. */
void error_make_reply(struct tpoold_request *request);

#endif
