/* A worker's requests that are in tpoold_wait, by topic. Only the loop's thread calls these. */
#ifndef SERVER_EXCHANGE_SUBSCRIBERS_H
#define SERVER_EXCHANGE_SUBSCRIBERS_H

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "server/module/topics.h"

/* Embedded in whatever waits. */
struct subscriber {
    uint64_t since_ns; /* a notify at or after this is news to it */
    struct subscription *subscription;
    TAILQ_ENTRY(subscriber) link;
};

#define SUBSCRIBERS_BUCKETS 1024

/* Starts as zeros, with the first three set. */
struct subscribers {
    struct topics *topics;
    struct event_base *base;
    void (*wake)(struct subscriber *subscriber); /* must remove it, and no other */

    uint64_t drained_ns; /* when the drain began, which is news on every topic; 0 until then */
    LIST_HEAD(, subscription) all;
    LIST_HEAD(, subscription) buckets[SUBSCRIBERS_BUCKETS];
    bool is_listening;
    struct event notified;
};

bool subscribers_have_news(const struct subscribers *subscribers, uint32_t key, uint64_t since_ns);

/* False for lack of memory. */
bool subscribers_add(struct subscribers *subscribers, struct subscriber *subscriber, uint32_t key,
                     uint64_t since_ns);
void subscribers_remove(struct subscriber *subscriber);

/* Wakes them all, and any that a step which is running now adds. */
void subscribers_begin_drain(struct subscribers *subscribers);

/* None may be left. */
void subscribers_close(struct subscribers *subscribers);

#endif
