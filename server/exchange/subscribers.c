#include "server/exchange/subscribers.h"

#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/macros.h"

/* Those of one topic. It lasts while it has any. */
struct subscription {
    uint32_t key;
    uint64_t seen_ns; /* the last notify that they have been checked against */
    TAILQ_HEAD(, subscriber) subscribers;
    LIST_ENTRY(subscription) link;
    LIST_ENTRY(subscription) bucket_link;
};

static uint64_t news_ns(const struct subscribers *subscribers, uint32_t key)
{
    uint64_t notified_ns = topics_notified_ns(subscribers->topics, key);

    return MAX(notified_ns, subscribers->drained_ns);
}

bool subscribers_have_news(const struct subscribers *subscribers, uint32_t key, uint64_t since_ns)
{
    return news_ns(subscribers, key) >= since_ns;
}

static void tell(struct subscribers *subscribers, struct subscription *subscription)
{
    uint64_t latest_ns = news_ns(subscribers, subscription->key);
    struct subscriber *next = TAILQ_FIRST(&subscription->subscribers);

    if (latest_ns == subscription->seen_ns)
        return;
    subscription->seen_ns = latest_ns;
    while (next != NULL) {
        struct subscriber *subscriber = next;
        next = TAILQ_NEXT(subscriber, link);
        if (latest_ns >= subscriber->since_ns)
            subscribers->wake(subscriber);
    }
}

static void tell_all(struct subscribers *subscribers)
{
    struct subscription *next = LIST_FIRST(&subscribers->all);

    while (next != NULL) {
        struct subscription *subscription = next;
        next = LIST_NEXT(subscription, link);
        tell(subscribers, subscription);
    }
}

static void on_notified(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    tell_all(context);
}

/* Only from the first wait, so that a notify does not wake workers that have no use for it. A
 * descriptor that has been written to gives its first event at once. */
static bool listen_for_notifies(struct subscribers *subscribers)
{
    if (!subscribers->is_listening) {
        event_assign(&subscribers->notified, subscribers->base,
                     topics_descriptor(subscribers->topics), EV_READ | EV_ET | EV_PERSIST,
                     on_notified, subscribers);
        subscribers->is_listening = event_add(&subscribers->notified, NULL) == 0;
    }
    return subscribers->is_listening;
}

static struct subscription *subscribe(struct subscribers *subscribers, uint32_t key)
{
    struct subscription *subscription = NULL;

    LIST_FOREACH (subscription, &subscribers->buckets[key % SUBSCRIBERS_BUCKETS], bucket_link) {
        if (subscription->key == key)
            return subscription;
    }
    if ((subscription = calloc(1, sizeof(*subscription))) == NULL)
        return NULL;
    subscription->key = key;
    TAILQ_INIT(&subscription->subscribers);
    LIST_INSERT_HEAD(&subscribers->all, subscription, link);
    LIST_INSERT_HEAD(&subscribers->buckets[key % SUBSCRIBERS_BUCKETS], subscription, bucket_link);
    return subscription;
}

bool subscribers_add(struct subscribers *subscribers, struct subscriber *subscriber, uint32_t key,
                     uint64_t since_ns)
{
    struct subscription *subscription =
        listen_for_notifies(subscribers) ? subscribe(subscribers, key) : NULL;
    if (subscription == NULL)
        return false;

    subscriber->since_ns = since_ns;
    subscriber->subscription = subscription;
    TAILQ_INSERT_TAIL(&subscription->subscribers, subscriber, link);
    return true;
}

void subscribers_remove(struct subscriber *subscriber)
{
    struct subscription *subscription = subscriber->subscription;

    TAILQ_REMOVE(&subscription->subscribers, subscriber, link);
    if (TAILQ_EMPTY(&subscription->subscribers)) {
        LIST_REMOVE(subscription, link);
        LIST_REMOVE(subscription, bucket_link);
        free(subscription);
    }
}

void subscribers_begin_drain(struct subscribers *subscribers)
{
    subscribers->drained_ns = clock_now_ns();
    tell_all(subscribers);
}

void subscribers_close(struct subscribers *subscribers)
{
    if (subscribers->is_listening)
        event_del(&subscribers->notified);
}
