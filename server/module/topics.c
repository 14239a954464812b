#include "server/module/topics.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <zlib.h>

#include "server/base/clock.h"
#include "server/base/shared.h"

/* A page costs memory only once one of its topics is used. */
#define KEYS (1 << 18)

struct topics {
    unsigned holds;
    int fd;

    /* Sequentially consistent, so that what was written before a notify is there for a step that
     * it wakes. */
    _Atomic uint64_t *notified_ns;
};

#define TABLE_BYTES ((KEYS + 1) * sizeof(uint64_t))

struct topics *topics_new(void)
{
    struct topics *topics = malloc(sizeof(*topics));
    if (topics == NULL)
        return NULL;

    *topics = (struct topics){
        .holds = 1,
        .fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .notified_ns = shared_map(TABLE_BYTES),
    };
    if (topics->fd >= 0 && topics->notified_ns != NULL)
        return topics;
    topics_release(topics);
    return NULL;
}

struct topics *topics_hold(struct topics *topics)
{
    topics->holds++;
    return topics;
}

void topics_release(struct topics *topics)
{
    if (topics == NULL || --topics->holds > 0)
        return;
    shared_unmap((void *)topics->notified_ns, TABLE_BYTES);
    if (topics->fd >= 0)
        close(topics->fd);
    free(topics);
}

uint32_t topics_key(const char *name)
{
    return (uint32_t)(crc32_z(0, (const Bytef *)name, strlen(name)) % KEYS) + 1;
}

void topics_notify(struct topics *topics, uint32_t key)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t last_ns = topics_notified_ns(topics, key);

    while (last_ns < now_ns &&
           !atomic_compare_exchange_weak(&topics->notified_ns[key], &last_ns, now_ns)) {
    }
    eventfd_write(topics->fd, 1);
}

uint64_t topics_notified_ns(const struct topics *topics, uint32_t key)
{
    return atomic_load(&topics->notified_ns[key]);
}

int topics_descriptor(const struct topics *topics)
{
    return topics->fd;
}
