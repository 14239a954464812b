/* Calling a module's code for a request, so that the call always returns. */
#ifndef SERVER_HANDLER_GUARD_H
#define SERVER_HANDLER_GUARD_H

#include "server/handler/request.h"

/* Calls step(request, state). If that tries to end the thread, its stack is unwound this far, the
 * request fails as for any mistake, and the thread lives on. */
void guard_call(struct tpoold_request *request, tpoold_step_t *step, void *state);

/* The request whose call this thread is in, or NULL. */
const struct tpoold_request *guard_request(void);

#endif
