#include "server/net/share.h"

#include "server/base/clock.h"

#define LEAST_NS NS_PER_MS

bool share_has_time(struct share *share)
{
    if (share->spent_ns >= LEAST_NS && share->spent_ns >= share->others_ns)
        share->ran_out = true;
    return !share->ran_out;
}

void share_end_pass(struct share *share, uint64_t (*now_ns)(void))
{
    struct share next = {0};

    if (share->ran_out) {
        next.began_ns = now_ns();
        if (share->began_ns != 0)
            next.others_ns = next.began_ns - share->began_ns - share->spent_ns;
    }
    *share = next;
}
