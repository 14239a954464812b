/* The server's own errors, in the words of a module's `format_error` hook. */
#ifndef SERVER_HANDLER_PROBLEM_H
#define SERVER_HANDLER_PROBLEM_H

#include "server/handler/request.h"

struct problem {
    int status;
    const char *reason; /* one word; NULL for a handler's own error, which no hook words */
    const char *cause;  /* one line */
};

/* Appends the hook's text to the reply's body, and its type to the headers. False, and nothing is
 * done, if no hook words it. Any thread may call this, as it reads only the head and the route,
 * which may still be zeros. */
bool problem_format(const struct request_input *input, struct problem problem, struct reply *reply);

#endif
