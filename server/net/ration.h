/* The handshakes' ration of the loop's time. In each pass they get as long as everything else took
 * in the pass before, and at least 1 ms. So a storm of them cannot starve open connections, nor
 * busy connections them. It starts as zeros. */
#ifndef SERVER_NET_RATION_H
#define SERVER_NET_RATION_H

#include <stdbool.h>
#include <stdint.h>

struct ration {
    uint64_t spent_ns;  /* in this pass: the caller adds to it */
    uint64_t others_ns; /* in the last pass that was measured */
    uint64_t began_ns;  /* this pass, if it began with a handshake waiting, and so did not sleep */
    bool ran_out;       /* in this pass */
};

/* Whether a step of a handshake may start. If not, the caller must try again in the next pass. */
bool ration_has_time(struct ration *ration);

/* Reads the clock only while handshakes wait. */
void ration_end_pass(struct ration *ration, uint64_t (*now_ns)(void));

#endif
