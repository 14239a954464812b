/* Whether a client keeps a minimum pace. Each byte that it moves earns it time, of which it can
 * save some, as a reader may take a lot at once and then show nothing while it works through that.
 * One that runs out of time is behind, until it moves more. */
#ifndef SERVER_NET_PACE_H
#define SERVER_NET_PACE_H

#include <stdbool.h>
#include <stdint.h>

#include "server/base/macros.h"

/* Starts as zeros. */
struct pace {
    uint64_t bytes;    /* moved in all, at the last look */
    uint64_t until_ns; /* for which they have paid */
};

/* So many bytes in each period; and how many periods may be saved. */
struct pace_rule {
    uint64_t bytes;
    uint64_t period_ns;
    unsigned most_saved;
};

/* For whoever reads a reply. At the default --io-timeout this asks for 2.2 kB/s. Linux stays silent
 * until a sixteenth of its buffer is free, so the savings are enough for a buffer of 16 MiB. */
#define PACE_OF_READER(io_timeout_ns) ((struct pace_rule){UINT64_C(64) * 1024, io_timeout_ns, 16})

/* The client has moved `bytes` in all. Returns whether it is keeping up. */
static inline bool pace_note(struct pace *pace, uint64_t bytes, struct pace_rule rule,
                             uint64_t now_ns)
{
    double period_ns = (double)rule.period_ns;
    double earned = (double)(bytes - MIN(bytes, pace->bytes)) / (double)MAX(rule.bytes, 1);
    double saved_ns = (double)(MAX(pace->until_ns, now_ns) - now_ns) + earned * period_ns;

    saved_ns = MIN(saved_ns, MIN(rule.most_saved * period_ns, (double)INT64_MAX));
    *pace = (struct pace){bytes, now_ns + (uint64_t)saved_ns};
    return pace->until_ns > now_ns;
}

#endif
