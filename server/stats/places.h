/* Gives each key a lasting place in a table that all processes share, with no lock. */
#ifndef SERVER_STATS_PLACES_H
#define SERVER_STATS_PLACES_H

#include "server/stats/value.h"

#define PLACES_COUNT 4096

/* Starts as zeros. */
struct places {
    stats_value taken;
    stats_value keys[PLACES_COUNT]; /* 0 for a free place */
};

/* FNV-1a, never 0. No client chooses the text, so none can make two collide. */
static inline uint64_t places_key(const char *text, int number)
{
    const uint64_t prime = UINT64_C(1099511628211);
    uint64_t hash = (UINT64_C(14695981039346656037) ^ (uint64_t)number) * prime;

    for (; *text != '\0'; text++)
        hash = (hash ^ (unsigned char)*text) * prime;
    return (hash ^ hash >> 32) | UINT64_C(1) << 63;
}

/* Returns PLACES_COUNT for a new key, if `most` are taken already. Callers that race may each take
 * one more, so the table needs places to spare. */
static inline size_t places_find(struct places *places, uint64_t key, uint64_t most)
{
    for (size_t place = key % PLACES_COUNT;; place = (place + 1) % PLACES_COUNT) {
        uint64_t seen = stats_get(&places->keys[place]);

        if (seen == 0 && stats_get(&places->taken) >= most)
            return PLACES_COUNT;
        if (seen == 0 && atomic_compare_exchange_strong(&places->keys[place], &seen, key)) {
            atomic_fetch_add(&places->taken, 1);
            return place;
        }
        if (seen == key)
            return place;
    }
}

/* Reading this first spares the pages of the free places. */
static inline bool places_is_taken(const struct places *places, size_t place)
{
    return stats_get(&places->keys[place]) != 0;
}

#endif
