/* The lines that a background writer has yet to write. They are kept so that another process can
 * tell which those are, at whatever instruction the writer's process died. */
#ifndef POOL_LOG_SPOOL_H
#define POOL_LOG_SPOOL_H

#include <log.h>

#include "pool/log_output.h"

#pragma GCC visibility push(hidden)

enum {
    LOG_BUFFER_SIZE = 1 << 20
};

/* The atomics are sequentially consistent, unless marked, so that their stores keep their order. */
struct log_buffer {
    _Atomic size_t size;  /* of whole lines */
    _Atomic size_t taken; /* what has been given to the output, if it is the older buffer */
    char bytes[LOG_BUFFER_SIZE];
};

/* Starts as zeros. */
struct tpool_log_spool {
    _Atomic unsigned newer; /* which buffer is filling; the thread writes from the other */
    struct log_buffer buffers[2];
};

/* These three need the writer's lock. */
static inline size_t spool_size(const log_spool_t *spool)
{
    return spool->buffers[spool->newer].size;
}

/* False if there is no room. */
bool log__spool_put(log_spool_t *spool, const char *line, size_t size);

/* Returns the buffer that was filling, for log__spool_write. */
struct log_buffer *log__spool_swap(log_spool_t *spool);

/* Writes and empties it, in pieces that other processes' lines cannot split. It may wait. */
void log__spool_write(struct log_buffer *buffer, struct log_output *output);

/* Writes what a dead process left. Returns how many lines it could not. */
size_t log__spool_rescue(log_spool_t *spool, struct log_output *output);

#pragma GCC visibility pop

#endif
