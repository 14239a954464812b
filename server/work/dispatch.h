/* Carries work items from the loop into the bounded pool and back, and decides which do not get in.
 * Only the loop's thread calls these, and none blocks but dispatch_new and dispatch_free. */
#ifndef SERVER_WORK_DISPATCH_H
#define SERVER_WORK_DISPATCH_H

#include "server/work/route_limit.h"
#include "server/work/service.h"
#include "server/work/threads.h"

struct dispatch_options {
    struct thread_hooks thread_hooks;

    /* Called once, when a thread has been held for twice --handler-timeout. */
    void (*on_stuck)(void *context);
    void *context;
};

/* Starts the pool. NULL with errno on failure. */
struct dispatcher *dispatch_new(struct service *service, const struct dispatch_options *options);

/* Joins the threads. No item may be outstanding. */
void dispatch_free(struct dispatcher *dispatcher);

/* Call it when the config's live options have changed. The new bound holds for the next item, and
 * the new deadlines for those that are here too. No item is dropped for lack of room. */
void dispatch_follow_config(struct dispatcher *dispatcher);

/* Queues an item for the end of this pass. Until then no thread can have it. */
void dispatch_submit(struct dispatcher *dispatcher, struct item *item, enum crossing crossing);

/* Takes back a submitted item, which frees its place. False if a thread has it. */
bool dispatch_withdraw(struct dispatcher *dispatcher, struct item *item);

/* Keeps threads from a submitted item until dispatch_unpin, so that its owner may change it. That
 * must be quick, and call nothing here. False, with nothing to undo, if a thread has it. */
bool dispatch_pin(struct dispatcher *dispatcher, const struct item *item);
void dispatch_unpin(struct dispatcher *dispatcher);

/* Learns from a request whose client left without its reply. Call it when the last of its runs has
 * ended; and before that too, if the client leaves while one `is_running`. The first four fields of
 * `run` are set. */
void dispatch_note_departure(struct dispatcher *dispatcher, struct item *item, struct departure run,
                             bool is_running);

/* Ends a pass of the loop: hands the pool this pass's items as one batch, refuses what it must,
 * and takes back finished items. */
void dispatch_pass(struct dispatcher *dispatcher);

/* Whether the loop may block until its next event. A finished item then counts as one. */
bool dispatch_may_sleep(struct dispatcher *dispatcher);

/* Whether one more item would fit. */
bool dispatch_has_room(const struct dispatcher *dispatcher);

/* Whether even items that are not marked brief have lately been so. */
bool dispatch_expects_brief(const struct dispatcher *dispatcher);

/* Whether the pool would refuse a request that was submitted now; and whether its route must. */
bool dispatch_is_refusing(const struct dispatcher *dispatcher, enum refusal *why);
bool dispatch_route_is_full(const struct dispatcher *dispatcher, struct route_limit *limit,
                            enum refusal *why);

/* Under --when-full block: whether the loop must stop taking input. */
bool dispatch_is_blocked(const struct dispatcher *dispatcher);

/* Items that are past their route and not back, and those among them that are stuck. A thread that
 * is stuck in its start hook counts as one of each. */
size_t dispatch_outstanding(const struct dispatcher *dispatcher);
size_t dispatch_stuck(const struct dispatcher *dispatcher);

/* The line that explains a refusal of the dispatcher's. */
const char *dispatch_refusal_cause(enum refusal why);

#endif
