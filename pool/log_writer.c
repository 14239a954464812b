#include "pool/log_writer.h"

#include <errno.h>
#include <stdlib.h>

#include "pool/system.h"
#include "pool/waiter.h"

enum {
    BATCH_SIZE = 64 << 10, /* worth writing at once */
    LINGER_MS = 10,        /* how long a smaller batch waits for more */
    FLUSH_WAIT_MS = 1000,
};

struct log_writer {
    /* Fixed at the start. */
    struct log_output *output;
    void (*release)(void *owner);
    void *owner;
    pthread_t thread;

    /* Under the lock. */
    pthread_mutex_t lock;
    struct waiter_list sleeper; /* the thread, while it sleeps */
    struct waiter_list flushers;
    log_spool_t *spool;
    uint64_t bytes_put, bytes_written;
    bool is_due, is_stopping, is_abandoned;

    log_spool_t own_spool; /* its pages cost nothing if they are not used */
};

static void writer_free(struct log_writer *writer)
{
    writer->release(writer->owner);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

/* With the lock. */
static void sleep_in(struct log_writer *writer, struct waiter_list *list, uint64_t deadline_ns)
{
    struct waiter self;

    TAILQ_INSERT_TAIL(list, &self, link);
    tpool__waiter_sleep(&self, &writer->lock, deadline_ns);
    pthread_mutex_lock(&writer->lock);
    if (waiter_state(&self) == WAITER_ASLEEP)
        TAILQ_REMOVE(list, &self, link);
}

/* With the lock, which it releases for the writing. */
static void write_batch(struct log_writer *writer)
{
    struct log_buffer *batch = log__spool_swap(writer->spool);
    size_t size = batch->size;

    writer->is_due = false;
    pthread_mutex_unlock(&writer->lock);
    log__spool_write(batch, writer->output);
    pthread_mutex_lock(&writer->lock);
    writer->bytes_written += size;
    tpool__waiter_wake_all(&writer->flushers);
}

static void *writer_main(void *arg)
{
    struct log_writer *writer = arg;

    pthread_setname_np(pthread_self(), "log-writer");
    pthread_mutex_lock(&writer->lock);
    while (spool_size(writer->spool) > 0 || !writer->is_stopping) {
        if (spool_size(writer->spool) == 0) {
            sleep_in(writer, &writer->sleeper, NO_DEADLINE);
            continue;
        }
        if (!writer->is_due)
            sleep_in(writer, &writer->sleeper, tpool__deadline_ns(LINGER_MS));
        write_batch(writer);
    }
    bool is_abandoned = writer->is_abandoned;
    pthread_mutex_unlock(&writer->lock);

    if (is_abandoned)
        writer_free(writer);
    return NULL;
}

int log__writer_start(struct log_writer **started, struct log_output *output, log_spool_t *spool,
                      void (*release)(void *owner), void *owner)
{
    struct log_writer *writer = calloc(1, sizeof(*writer));
    if (writer == NULL)
        return ENOMEM;

    writer->output = output;
    writer->release = release;
    writer->owner = owner;
    writer->spool = spool != NULL ? spool : &writer->own_spool;
    pthread_mutex_init(&writer->lock, NULL);
    TAILQ_INIT(&writer->sleeper);
    TAILQ_INIT(&writer->flushers);

    int error = tpool__system_start_thread(&writer->thread, 0, writer_main, writer);
    if (error == 0)
        *started = writer;
    else
        free(writer);
    return error;
}

bool log__writer_put(struct log_writer *writer, const char *line, size_t size, bool is_urgent)
{
    pthread_mutex_lock(&writer->lock);
    bool is_first = spool_size(writer->spool) == 0;
    bool fits = log__spool_put(writer->spool, line, size);
    if (fits) {
        writer->bytes_put += size;
        writer->is_due = writer->is_due || is_urgent || spool_size(writer->spool) >= BATCH_SIZE;
        if (is_first || writer->is_due)
            tpool__waiter_wake_all(&writer->sleeper);
    }
    pthread_mutex_unlock(&writer->lock);
    return fits;
}

/* With the lock. Lines that come later are not waited for. */
static bool await_written(struct log_writer *writer)
{
    uint64_t wanted = writer->bytes_put;
    uint64_t deadline_ns = tpool__deadline_ns(FLUSH_WAIT_MS);

    writer->is_due = spool_size(writer->spool) > 0;
    tpool__waiter_wake_all(&writer->sleeper);
    while (writer->bytes_written < wanted && tpool__now_ns() < deadline_ns)
        sleep_in(writer, &writer->flushers, deadline_ns);
    return writer->bytes_written >= wanted;
}

bool log__writer_flush(struct log_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    bool is_written = await_written(writer);
    pthread_mutex_unlock(&writer->lock);
    return is_written;
}

void log__writer_stop(struct log_writer *writer)
{
    pthread_t thread = writer->thread;

    pthread_mutex_lock(&writer->lock);
    bool is_written = await_written(writer);
    writer->is_stopping = true;
    writer->is_abandoned = !is_written;
    tpool__waiter_wake_all(&writer->sleeper);
    pthread_mutex_unlock(&writer->lock);

    if (is_written) {
        pthread_join(thread, NULL);
        writer_free(writer);
    } else {
        pthread_detach(thread);
    }
}
