/* Runs a request's handler, step by step. A request is reused:
 *
 *     step_init, then { set input, step_begin, step_run..., step_end }..., then step_free */
#ifndef SERVER_HANDLER_STEP_H
#define SERVER_HANDLER_STEP_H

#include "server/handler/request.h"

/* Allocates nothing. All later memory is charged to `budget`, which may be NULL. */
void step_init(struct tpoold_request *request, struct budget *budget);
void step_begin(struct tpoold_request *request);

/* Runs the route's handler or, while there is one, the next step, and leaves `reply` fit to send.
 * A handler's mistake is logged and becomes a 500, or REPLY_CUT if an earlier step began the reply.
 * A step that starts cancelled is the last, and one that has seen it ends in REPLY_CUT.
 *
 * False for lack of memory: the reply is then void, and no step follows. */
bool step_run(struct tpoold_request *request);

/* The same, but what it sends is added to the last step's. */
bool step_run_more(struct tpoold_request *request);

/* Frees the reply's buffers, between steps. Runs no handler code. */
void step_free_reply(struct tpoold_request *request);

/* Runs the modules' `before` hooks. True if the request may go on; otherwise one has answered, and
 * step_finish makes that fit to send, and returns as step_run does. */
bool step_screen(struct tpoold_request *request);
bool step_finish(struct tpoold_request *request);

/* For a handler's call: schedules as tpoold_continue does, but the step runs as soon as the caller
 * has returned, and adds to the same output. */
bool step_follow(struct tpoold_request *request, tpoold_step_t *step, void *state);

/* After request_pass: gives the request its new route, whose handler has yet to start. Runs no
 * handler code, so the loop may call it. */
void step_change_route(struct tpoold_request *request);

/* Runs any next step as cancelled, so that it frees its state, and leaves `reply` void. */
void step_discard(struct tpoold_request *request);

/* For a request that has ended with `deferred` left, as when its hooks let it through and its
 * handler never ran: sees that it has a next step, after which they run. The loop may call it. */
void step_schedule_deferred(struct tpoold_request *request);

/* Releases all but small buffers. Runs no handler code, so the loop may call it. */
void step_end(struct tpoold_request *request);
void step_free(struct tpoold_request *request);

#endif
