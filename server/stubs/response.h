/* A mapping's "response": read once, and then sent by any number of pool threads at once. */
#ifndef SERVER_STUBS_RESPONSE_H
#define SERVER_STUBS_RESPONSE_H

#include <tpoold.h>

#include "server/stubs/criteria.h"

struct response;

/* `object` may be NULL, which gives an empty 200. NULL on failure. */
const struct response *response_read(struct reader *reader, const struct json_value *object);

/* Whether sending it may hold a thread: for a delay, or for the disk. */
bool response_may_block(const struct response *response);

/* One request that a stub has taken. */
struct response_call {
    tpoold_request_t *request;
    const struct criteria *criteria;
    struct received *received;
    struct effort *effort;
    int files; /* the folder __files, or -1 */
};

/* Makes the reply, for which the response must last as long as the request. If the effort fails, or
 * it returns -1 with the cause, the caller must make an error of the reply. */
int response_send(const struct response *response, const struct response_call *call,
                  struct error *error);

#endif
