/* Finished work items, on their way from the pool's threads back to the loop. */
#ifndef SERVER_WORK_MAILBOX_H
#define SERVER_WORK_MAILBOX_H

#include <stdalign.h>

#include "pool/tsan.h"
#include "server/work/item.h"
#include "server/work/waker.h"

struct mailbox {
    struct waker waker;

    /* Sequentially consistent. A thread posts and then reads `asleep`; the loop sets `asleep` and
     * then reads `newest`. So at least one of them sees the other. */
    alignas(64) _Atomic(struct item *) newest;
    atomic_bool asleep;
};

/* -1 with errno on failure. Either way, mailbox_close undoes it. */
int mailbox_open(struct mailbox *mailbox, struct event_base *base);
void mailbox_close(struct mailbox *mailbox);

/* Any thread. Makes the loop take a pass. */
void mailbox_wake(struct mailbox *mailbox);

/* Any thread. Wakes the loop only if it sleeps, and only once a sleep. */
static inline void mailbox_post(struct mailbox *mailbox, struct item *item)
{
    struct item *newest = atomic_load_explicit(&mailbox->newest, memory_order_relaxed);

    tsan_release(mailbox);
    do {
        item->next_done = newest;
    } while (!atomic_compare_exchange_weak(&mailbox->newest, &newest, item));

    if (atomic_load(&mailbox->asleep) && atomic_exchange(&mailbox->asleep, false))
        mailbox_wake(mailbox);
}

/* Whether the loop may block. If so, the next post wakes it. */
bool mailbox_may_sleep(struct mailbox *mailbox);
void mailbox_awake(struct mailbox *mailbox);

/* Takes every item, oldest first, linked by next_done. */
struct item *mailbox_take(struct mailbox *mailbox);

#endif
