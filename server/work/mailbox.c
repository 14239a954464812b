#include "server/work/mailbox.h"

#include <sys/eventfd.h>

int mailbox_open(struct mailbox *mailbox, struct event_base *base)
{
    return waker_open(&mailbox->waker, base, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
}

void mailbox_close(struct mailbox *mailbox)
{
    waker_close(&mailbox->waker);
}

void mailbox_wake(struct mailbox *mailbox)
{
    eventfd_write(mailbox->waker.fd, 1);
}

bool mailbox_may_sleep(struct mailbox *mailbox)
{
    atomic_store(&mailbox->asleep, true);
    if (atomic_load(&mailbox->newest) == NULL)
        return true;
    mailbox_awake(mailbox);
    return false;
}

/* Relaxed: a thread that misses this only wakes a loop that is awake. */
void mailbox_awake(struct mailbox *mailbox)
{
    atomic_store_explicit(&mailbox->asleep, false, memory_order_relaxed);
}

struct item *mailbox_take(struct mailbox *mailbox)
{
    struct item *oldest = NULL;
    struct item *item = atomic_exchange(&mailbox->newest, NULL);

    tsan_acquire(mailbox);
    while (item != NULL) {
        struct item *older = item->next_done;
        item->next_done = oldest;
        oldest = item;
        item = older;
    }
    return oldest;
}
