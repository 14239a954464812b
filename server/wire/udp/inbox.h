/* Where datagrams land. Their sizes are unknown until they have been read, so each needs a slot of
 * the largest size; a batch then copies what they fill. Only the loop's thread calls these. */
#ifndef SERVER_WIRE_UDP_INBOX_H
#define SERVER_WIRE_UDP_INBOX_H

#include "server/base/spares.h"

struct udp_inbox {
    struct spare spare;
    struct budget *budget;
    size_t slots;
    char room[]; /* DATAGRAM_MAX_BYTES for each */
};

/* The spare one, or a new one with as many slots as the budget can easily give. NULL if that is
 * none. spares_put takes it back. */
struct udp_inbox *udp_inbox_take(struct spares *spares, struct budget *budget);

/* For spares.destroy. */
void udp_inbox_destroy(struct spare *spare);

#endif
