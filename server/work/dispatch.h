/* Carries work items from the loop into the bounded pool and back, and decides which do not get in.
 * Only the loop's thread calls these, and none blocks but dispatch_free. */
#ifndef SERVER_WORK_DISPATCH_H
#define SERVER_WORK_DISPATCH_H

#include "server/base/error.h"
#include "server/work/job.h"
#include "server/work/service.h"

/* Starts the pool. `on_stuck` is as in loop_options. NULL on failure. */
struct dispatcher *dispatch_new(struct service *service, void (*on_stuck)(void *context),
                                void *context, struct error *error);

/* Joins the threads. No item may be outstanding. */
void dispatch_free(struct dispatcher *dispatcher);

/* Queues an item whose `type` and `brief` are set, for the end of this pass. */
void dispatch_submit(struct dispatcher *dispatcher, struct job *job, enum crossing crossing);

/* Ends a pass of the loop: hands the pool this pass's items as one batch, refuses what it must,
 * and takes back finished items. */
void dispatch_pass(struct dispatcher *dispatcher);

/* Whether the loop may block until its next event. A finished item then counts as one. */
bool dispatch_may_sleep(struct dispatcher *dispatcher);

/* Whether one more item would fit. */
bool dispatch_has_room(const struct dispatcher *dispatcher);

/* Whether every thread is inside a task, so that a new item will wait. */
bool dispatch_is_saturated(const struct dispatcher *dispatcher);

/* Whether a request submitted now would be refused at once. */
bool dispatch_is_refusing(const struct dispatcher *dispatcher);

/* Under --when-full block: whether the loop must stop taking input. */
bool dispatch_is_blocked(const struct dispatcher *dispatcher);

/* Items submitted that have not come back, and those among them whose handler is stuck. */
size_t dispatch_outstanding(const struct dispatcher *dispatcher);
size_t dispatch_stuck(const struct dispatcher *dispatcher);

/* The line that explains one of the refusals given to job_type.refuse. */
const char *dispatch_refusal_cause(enum refusal why);

#endif
