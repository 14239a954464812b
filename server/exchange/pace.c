#include "server/exchange/pace.h"

void pace_start(struct pace *pace, uint64_t now_ns)
{
    *pace = (struct pace){.earlier.at_ns = now_ns, .later.at_ns = now_ns};
}

void pace_add(struct pace *pace, uint64_t bytes, uint64_t window_ns, uint64_t now_ns)
{
    pace->bytes += bytes;
    if (now_ns - pace->later.at_ns >= window_ns) {
        pace->earlier = pace->later;
        pace->later = (struct pace_mark){now_ns, pace->bytes};
    }
}

uint64_t pace_time_for(const struct pace *pace, uint64_t bytes, uint64_t window_ns, uint64_t now_ns)
{
    uint64_t watched_ns = now_ns - pace->earlier.at_ns;
    if (watched_ns < window_ns)
        return 0;

    double moved = (double)(pace->bytes - pace->earlier.bytes + 1);
    double time_ns = (double)bytes / moved * (double)watched_ns;
    return time_ns < (double)INT64_MAX ? (uint64_t)time_ns : INT64_MAX;
}
