/* A thread that writes a log's lines in batches, so that nobody else waits for the output. */
#ifndef POOL_LOG_WRITER_H
#define POOL_LOG_WRITER_H

#include "pool/log_spool.h"

#pragma GCC visibility push(hidden)

struct log_writer;

/* Returns 0 or an error number. Once stopped and done with `output`, the writer calls
 * release(owner). With no `spool` it has one of its own. */
int log__writer_start(struct log_writer **started, struct log_output *output, log_spool_t *spool,
                      void (*release)(void *owner), void *owner);

/* Copies one line; false if there is no room. An urgent line does not wait for company. */
bool log__writer_put(struct log_writer *writer, const char *line, size_t size, bool is_urgent);

/* Waits a bounded time for the lines put so far to be written; false if they were not. */
bool log__writer_flush(struct log_writer *writer);

/* Flushes and frees. If the output is stuck, the thread is left to finish by itself. */
void log__writer_stop(struct log_writer *writer);

#pragma GCC visibility pop

#endif
