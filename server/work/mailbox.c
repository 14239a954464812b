#include "server/work/mailbox.h"

#include <event2/event.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The event has ended the loop's wait, and the pass does the rest. */
static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

/* Each write is a new edge, so the eventfd is never read. */
int mailbox_open(struct mailbox *mailbox, struct event_base *base)
{
    mailbox->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (mailbox->fd < 0)
        return -1;
    mailbox->event = event_new(base, mailbox->fd, EV_READ | EV_ET | EV_PERSIST, on_wake, NULL);
    return mailbox->event == NULL ? -1 : event_add(mailbox->event, NULL);
}

void mailbox_close(struct mailbox *mailbox)
{
    if (mailbox->event != NULL)
        event_free(mailbox->event);
    if (mailbox->fd >= 0)
        close(mailbox->fd);
}

void mailbox_wake(struct mailbox *mailbox)
{
    eventfd_write(mailbox->fd, 1);
}

void mailbox_post(struct mailbox *mailbox, struct item *item)
{
    struct item *newest = atomic_load_explicit(&mailbox->newest, memory_order_relaxed);
    do {
        item->next_done = newest;
    } while (!atomic_compare_exchange_weak(&mailbox->newest, &newest, item));

    if (atomic_load(&mailbox->asleep) && atomic_exchange(&mailbox->asleep, false))
        mailbox_wake(mailbox);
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

    while (item != NULL) {
        struct item *older = item->next_done;
        item->next_done = oldest;
        oldest = item;
        item = older;
    }
    return oldest;
}
