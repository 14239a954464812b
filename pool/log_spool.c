#include "pool/log_spool.h"

#include <string.h>
#include <sys/mman.h>

log_spool_t *log_spool_new(void)
{
    void *spool =
        mmap(NULL, sizeof(log_spool_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    return spool != MAP_FAILED ? spool : NULL;
}

void log_spool_free(log_spool_t *spool)
{
    if (spool != NULL)
        munmap(spool, sizeof(*spool));
}

bool log__spool_put(log_spool_t *spool, const char *line, size_t size)
{
    struct log_buffer *buffer = &spool->buffers[spool->newer];
    size_t used = buffer->size;

    if (size > LOG_BUFFER_SIZE - used)
        return false;
    memcpy(buffer->bytes + used, line, size);
    /* Release: only the line must come first. */
    atomic_store_explicit(&buffer->size, used + size, memory_order_release);
    return true;
}

struct log_buffer *log__spool_swap(log_spool_t *spool)
{
    return &spool->buffers[atomic_fetch_xor(&spool->newer, 1)];
}

/* In this order: a kill in between must not leave lines that look unwritten. */
static void empty(struct log_buffer *buffer)
{
    buffer->size = 0;
    buffer->taken = 0;
}

/* A piece is taken before it is written, as a kill nearly always lets a write finish. */
void log__spool_write(struct log_buffer *buffer, struct log_output *output)
{
    for (size_t at = 0; at < buffer->size; at = buffer->taken) {
        size_t piece = log__output_piece(output, buffer->bytes + at, buffer->size - at);

        buffer->taken = at + piece;
        (void)log__output_write(output, buffer->bytes + at, piece, true);
    }
    empty(buffer);
}

/* A crash may have overwritten anything, so this trusts no number, and goes line by line. */
static void rescue(struct log_buffer *buffer, struct log_output *output)
{
    bool may_wait = (output->flags & TPOOL_LOG_NO_WAIT) == 0;
    size_t size = buffer->size < LOG_BUFFER_SIZE ? buffer->size : LOG_BUFFER_SIZE;
    const char *end = NULL;

    for (size_t at = buffer->taken; at < size; at = (size_t)(end - buffer->bytes) + 1) {
        const char *line = buffer->bytes + at;

        end = memchr(line, '\n', size - at);
        if (end == NULL)
            break;
        (void)log__output_write(output, line, (size_t)(end - line) + 1, may_wait);
    }
    empty(buffer);
}

size_t log__spool_rescue(log_spool_t *spool, struct log_output *output)
{
    struct log_output uncounted = {output->fd, output->flags, output->path, output->syslog, 0};
    unsigned newer = spool->newer & 1;

    rescue(&spool->buffers[!newer], &uncounted);
    rescue(&spool->buffers[newer], &uncounted);
    return uncounted.dropped;
}
