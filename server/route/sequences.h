/* How far each sequence has got, in memory that the workers of one configuration share. A sequence
 * is known by a 64-bit key. Any thread may ask. */
#ifndef SERVER_ROUTE_SEQUENCES_H
#define SERVER_ROUTE_SEQUENCES_H

#include <stdint.h>

/* Of each kind. One more takes the place of the one that has gone unused for longest, which starts
 * again if it is asked for later. */
#define SEQUENCES_MAX 65536

/* So that no number of clients can restart a route's own sequence. */
enum sequence_kind {
    SEQUENCE_OF_SERVER,
    SEQUENCE_OF_CLIENT, /* a client chose some of its key */
    SEQUENCE_OF_SCENARIO,
    SEQUENCE_KINDS,
};

struct sequences;

/* The master makes it before it forks. NULL with errno on failure. */
struct sequences *sequences_new(void);

/* Unmaps it from this process. Takes NULL too. */
void sequences_free(struct sequences *sequences);

/* How many times this key has been asked for before. If a process dies inside this call, all the
 * sequences of that kind start again. */
uint64_t sequences_next(struct sequences *sequences, enum sequence_kind kind, uint64_t key);

/* The key's number, which starts as 0. If that is `expected`, it becomes `wanted`. */
uint64_t sequences_exchange(struct sequences *sequences, enum sequence_kind kind, uint64_t key,
                            uint64_t expected, uint64_t wanted);

/* Words beside the sequences, zeros at first, for counts that cannot afford a lock. */
#define SEQUENCES_TALLIES (1 << 19)
_Atomic uint64_t *sequences_tallies(struct sequences *sequences);

#endif
