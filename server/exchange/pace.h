/* How quickly a client has lately been sending or reading. */
#ifndef SERVER_EXCHANGE_PACE_H
#define SERVER_EXCHANGE_PACE_H

#include <stdint.h>

struct pace_mark {
    uint64_t at_ns;
    uint64_t bytes;
};

/* The pace is taken from `earlier`, which is between one and two windows ago for a client that
 * keeps going. So a quick start does not excuse a trickle after it. */
struct pace {
    uint64_t bytes;
    struct pace_mark earlier;
    struct pace_mark later;
};

void pace_start(struct pace *pace, uint64_t now_ns);
void pace_add(struct pace *pace, uint64_t bytes, uint64_t window_ns, uint64_t now_ns);

/* How long `bytes` more would take. 0 until the client has been watched for a window. */
uint64_t pace_time_for(const struct pace *pace, uint64_t bytes, uint64_t window_ns,
                       uint64_t now_ns);

#endif
