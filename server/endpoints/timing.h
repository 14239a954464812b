/* Taking time, for endpoints besides those of timing.c. */
#ifndef SERVER_ENDPOINTS_TIMING_H
#define SERVER_ENDPOINTS_TIMING_H

#include <stdint.h>

/* Holds the calling thread to the end, whatever happens to its request. */
void timing_sleep_for(uint64_t ns);

#endif
