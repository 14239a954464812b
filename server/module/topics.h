/* When each topic was last notified, in memory that every worker shares, through reloads too. Any
 * thread may notify and ask; only the main one makes, holds and releases them.
 *
 * A topic is known by a hash of its name, so two may now and then wake each other's waiters. */
#ifndef SERVER_MODULE_TOPICS_H
#define SERVER_MODULE_TOPICS_H

#include <stdint.h>

struct topics;

/* The master makes them before it forks. NULL with errno on failure. */
struct topics *topics_new(void);

/* Holds are counted in each process. The last release unmaps them there, and takes NULL too. */
struct topics *topics_hold(struct topics *topics);
void topics_release(struct topics *topics);

/* Never 0. */
uint32_t topics_key(const char *name);

void topics_notify(struct topics *topics, uint32_t key);

/* By the monotonic clock; 0 for never. */
uint64_t topics_notified_ns(const struct topics *topics, uint32_t key);

/* Gets an edge-triggered event after each notify, in every process. Nobody reads it. */
int topics_descriptor(const struct topics *topics);

#endif
