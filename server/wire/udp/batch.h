/* The datagrams of one read, as one work item. A pool thread builds their replies, and the loop
 * sends them. */
#ifndef SERVER_WIRE_UDP_BATCH_H
#define SERVER_WIRE_UDP_BATCH_H

#include "server/base/spares.h"
#include "server/wire/udp/datagram.h"
#include "server/work/item.h"
#include "server/work/service.h"

struct udp_batch {
    /* For the caller of udp_batch_new to set. */
    struct item item;
    struct udp_listener *listener;
    TAILQ_ENTRY(udp_batch) link;
    bool may_join; /* replies into trains */
    bool is_built; /* it is back from the pool */

    struct service *service;
    size_t size; /* charged to the budget */
    size_t count;
    size_t finished; /* sent, or found impossible to send */
    struct datagram *datagrams;

    size_t reply_count;
    size_t next_reply;
    struct train *trains; /* one for each reply */
    struct mmsghdr replies[];
};

/* The memory of a batch of `count` datagrams that hold `bytes` in all. */
size_t udp_batch_size(size_t count, size_t bytes);

/* Copies the datagrams. NULL if the budget or memory is short. */
struct udp_batch *udp_batch_new(struct service *service, const struct datagram *datagrams,
                                size_t count);
void udp_batch_free(struct udp_batch *batch);

/* For item_type.run. */
void udp_batch_build_replies(struct item *item);

/* Sends and counts the replies. False if the socket is full: call it again when it has room. */
bool udp_batch_send(struct udp_batch *batch, int fd);

/* Where datagrams land. Their sizes are unknown until they have been read, so each needs a slot of
 * the largest size; a batch then copies what they fill. Only the loop's thread calls these. */
struct udp_landing {
    struct spare spare;
    struct budget *budget;
    size_t slots;
    char room[]; /* DATAGRAM_MAX_BYTES for each */
};

/* The spare one, or a new one with as many slots as the budget can easily give. NULL if that is
 * none. spares_put takes it back. */
struct udp_landing *udp_landing_take(struct spares *spares, struct budget *budget);

/* For spares.destroy. */
void udp_landing_destroy(struct spare *spare);

#endif
