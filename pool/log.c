#include <log.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pool/log_line.h"
#include "pool/log_output.h"
#include "pool/log_writer.h"
#include "pool/result.h"

#define KNOWN_FLAGS (TPOOL_LOG_TRUNCATE | TPOOL_LOG_JSON | TPOOL_LOG_SYSLOG | TPOOL_LOG_NO_WAIT)

struct tpool_log {
    struct log_output output;
    atomic_int level;
    struct log_writer *writer; /* NULL: callers write for themselves */
    pid_t writer_pid;          /* no fork follows the writer's start, so this saves getpid() */
};

static bool is_level(int level)
{
    return level >= TPOOL_LOG_DEBUG && level <= TPOOL_LOG_FATAL;
}

log_t *log_open(const char *path, int flags)
{
    if ((flags & ~KNOWN_FLAGS) != 0)
        return null_because(EINVAL);
    log_t *log = calloc(1, sizeof(*log));
    if (log == NULL)
        return null_because(ENOMEM);

    atomic_init(&log->level, TPOOL_LOG_INFO);
    int error = log__output_open(&log->output, path, flags);
    if (error != 0) {
        free(log);
        return null_because(error);
    }
    return log;
}

static void release(void *owner)
{
    log_t *log = owner;
    log__output_close(&log->output);
    free(log);
}

void log_close(log_t *log)
{
    if (log == NULL)
        return;
    if (log->writer != NULL)
        log__writer_stop(log->writer);
    else
        release(log);
}

static int deliver(log_t *log, const struct log_line *line, int level)
{
    if (log->writer == NULL) {
        bool may_wait = (log->output.flags & TPOOL_LOG_NO_WAIT) == 0;
        return log__output_write(&log->output, line->bytes, line->size, may_wait);
    }
    if (log__writer_put(log->writer, line->bytes, line->size, level >= TPOOL_LOG_WARN))
        return 0;
    log->output.dropped++;
    return EAGAIN;
}

static int write_entry(log_t *log, struct log_entry entry)
{
    int saved_errno = errno;
    struct log_line line;

    entry.flags = log->output.flags;
    entry.pid = log->writer != NULL ? log->writer_pid : getpid();
    log__line_format(&line, &entry);
    int error = deliver(log, &line, entry.level);
    errno = saved_errno;
    return result_of(error);
}

int log_vprintf(log_t *log, int level, const char *format, va_list args)
{
    if (log == NULL || format == NULL || !is_level(level))
        return result_of(EINVAL);
    if (!log_enabled(log, level))
        return 0;

    char message[TPOOL_LOG_LINE_MAX];
    int length = vsnprintf(message, sizeof(message), format, args);
    if (length < 0)
        return -1;
    size_t size = (size_t)length < sizeof(message) ? (size_t)length : sizeof(message) - 1;
    if (size > 0 && message[size - 1] == '\n')
        size--;
    return write_entry(
        log, (struct log_entry){.level = level, .message = message, .message_size = size});
}

int lprintf(log_t *log, int level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = log_vprintf(log, level, format, args);
    va_end(args);
    return result;
}

static bool are_named(const log_field_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fields == NULL || fields[i].name == NULL)
            return false;
    }
    return true;
}

int log_record(log_t *log, int level, const char *message, const log_field_t *fields, size_t count)
{
    if (log == NULL || message == NULL || !is_level(level) || !are_named(fields, count))
        return result_of(EINVAL);
    if (!log_enabled(log, level))
        return 0;
    return write_entry(log, (struct log_entry){.level = level,
                                               .message = message,
                                               .message_size = strlen(message),
                                               .fields = fields,
                                               .field_count = count});
}

int log_set_level(log_t *log, int level)
{
    if (log == NULL || !is_level(level))
        return result_of(EINVAL);
    atomic_store(&log->level, level);
    return 0;
}

int log_enabled(const log_t *log, int level)
{
    return log != NULL && level >= log->level;
}

int log_reopen(log_t *log)
{
    return result_of(log == NULL ? EINVAL : log__output_reopen(&log->output));
}

int log_descriptor(const log_t *log)
{
    return log == NULL ? result_of(EINVAL) : log->output.fd;
}

int log_start_writer(log_t *log)
{
    return log_start_writer_in(log, NULL);
}

int log_start_writer_in(log_t *log, log_spool_t *spool)
{
    if (log == NULL || log->writer != NULL)
        return result_of(EINVAL);
    log->writer_pid = getpid();
    return result_of(log__writer_start(&log->writer, &log->output, spool, release, log));
}

size_t log_rescue(log_t *log, log_spool_t *spool)
{
    return log == NULL || spool == NULL ? 0 : log__spool_rescue(spool, &log->output);
}

int log_flush(log_t *log)
{
    if (log == NULL)
        return result_of(EINVAL);
    return result_of(log->writer == NULL || log__writer_flush(log->writer) ? 0 : ETIMEDOUT);
}

uint64_t log_dropped(const log_t *log)
{
    return log == NULL ? 0 : log->output.dropped;
}
