/* A WebSocket's messages, as its steps take them from the request's unread input. There, each is a
 * prefix, its bytes and a NUL. */
#ifndef SERVER_HANDLER_MESSAGE_H
#define SERVER_HANDLER_MESSAGE_H

#include "server/handler/request.h"

struct message_prefix {
    uint64_t size : 62;
    uint64_t type : 2; /* enum tpoold_message_type */
};

#define MESSAGE_EXTRA_BYTES (sizeof(struct message_prefix) + 1)

/* Gives the step that is about to run the next message, if it `reads` and there is one. */
void message_show(struct tpoold_request *request, bool reads);

#endif
