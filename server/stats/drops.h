/* The kernel keeps one count of a socket's dropped datagrams, which every worker can read. This
 * table has how much of each has been added to some worker's counters, so that none is twice. */
#ifndef SERVER_STATS_DROPS_H
#define SERVER_STATS_DROPS_H

#include "server/stats/places.h"

/* Starts as zeros. */
struct drops {
    struct places sockets;
    _Atomic uint32_t counted[PLACES_COUNT];
};

/* Returns how many of `total`, which wraps, are the caller's to count. `cookie` names the socket.
 */
static inline uint32_t drops_claim(struct drops *drops, uint64_t cookie, uint32_t total)
{
    size_t place = places_find(&drops->sockets, cookie, PLACES_COUNT / 2);
    if (place == PLACES_COUNT)
        return 0;

    uint32_t counted = atomic_load(&drops->counted[place]);
    while ((int32_t)(total - counted) > 0) {
        if (atomic_compare_exchange_weak(&drops->counted[place], &counted, total))
            return total - counted;
    }
    return 0;
}

#endif
