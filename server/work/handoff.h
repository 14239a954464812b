/* Moves work items into the pool and out of it, and knows where each is. Only the loop's thread
 * calls these. */
#ifndef SERVER_WORK_HANDOFF_H
#define SERVER_WORK_HANDOFF_H

#include "server/work/threads.h"

/* Each list is oldest first. */
struct handoff {
    struct item_list pending; /* not yet in the pool */
    size_t pending_count;
    size_t pending_inputs;     /* those that are not steps */
    size_t pending_ordinary;   /* those that are not brief */
    struct item_list accepted; /* in the pool, or in the mailbox */
    size_t accepted_count;
    struct item_list leaving; /* about to be refused */

    struct threads *threads;
};

void handoff_init(struct handoff *handoff, struct threads *threads);

static inline size_t handoff_count(const struct handoff *handoff)
{
    return handoff->pending_count + handoff->accepted_count;
}

void handoff_add(struct handoff *handoff, struct item *item);

/* Moves pending items into the pool, for one thread to run in turn if they are all `brief`. True if
 * they all fit. */
bool handoff_offer(struct handoff *handoff, bool brief);

/* Takes an item that is pending, or waits in the pool. False if a thread has it. */
bool handoff_withdraw(struct handoff *handoff, struct item *item);

/* Takes an item that has come through the mailbox. */
void handoff_remove(struct handoff *handoff, struct item *item);

/* Refusing an item may withdraw any other, so a caller that walks a list first sets aside all that
 * it means to refuse. An item that a thread has is left alone. */
void handoff_set_aside(struct handoff *handoff, struct item *item);

/* Refuses the items that were set aside. True if there were any. */
bool handoff_refuse(struct handoff *handoff, enum refusal why);

#endif
