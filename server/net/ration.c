#include "server/net/ration.h"

#include "server/base/clock.h"

#define LEAST_NS NS_PER_MS

bool ration_has_time(struct ration *ration)
{
    if (ration->spent_ns >= LEAST_NS && ration->spent_ns >= ration->others_ns)
        ration->ran_out = true;
    return !ration->ran_out;
}

void ration_end_pass(struct ration *ration, uint64_t (*now_ns)(void))
{
    struct ration next = {0};

    if (ration->ran_out) {
        next.began_ns = now_ns();
        if (ration->began_ns != 0)
            next.others_ns = next.began_ns - ration->began_ns - ration->spent_ns;
    }
    *ration = next;
}
