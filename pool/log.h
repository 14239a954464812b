/* libtpool's log: one whole, timestamped line a call, from any number of threads and processes.
 *
 * Control characters and invalid UTF-8 in a message or a field are escaped, so no argument can
 * forge a line. A line is cut to TPOOL_LOG_LINE_MAX bytes, the most that a pipe keeps whole.
 *
 * Any thread may make any call, unless its comment says otherwise. Failure is NULL or -1 with
 * errno set, and is never fatal: a closed pipe is EPIPE, not a signal. */
#ifndef TPOOL_LOG_H
#define TPOOL_LOG_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TPOOL_LOG_DEBUG,
    TPOOL_LOG_INFO,
    TPOOL_LOG_WARN,
    TPOOL_LOG_ERROR,
    TPOOL_LOG_FATAL
};

/* DEBUG has no short name, as builds often define it. FATAL is only a label: nothing exits. */
#ifndef TPOOL_LOG_NO_SHORT_NAMES
enum {
    INFO = TPOOL_LOG_INFO,
    WARN = TPOOL_LOG_WARN,
    ERROR = TPOOL_LOG_ERROR,
    FATAL = TPOOL_LOG_FATAL
};
#endif

/* Flags for log_open(). */
#define TPOOL_LOG_TRUNCATE 0x1 /* empty the file first */
#define TPOOL_LOG_JSON 0x2     /* each line is an object: time, level, pid, message, fields */
#define TPOOL_LOG_SYSLOG 0x4   /* to syslog; `path` is its socket, NULL for /dev/log */
#define TPOOL_LOG_NO_WAIT 0x8  /* drop a line (EAGAIN) rather than wait for a pipe or socket */

#define TPOOL_LOG_LINE_MAX 4096

#define TPOOL_LOG_PRINTF(string, first) __attribute__((__format__(__printf__, string, first)))

typedef struct tpool_log log_t;
typedef struct tpool_log_spool log_spool_t;

/* `size` bytes of `text`, which may hold anything; or, if text is NULL, `number`. */
typedef struct log_field {
    const char *name;
    const char *text;
    size_t size;
    long long number;
} log_field_t;

/* Opens `path` for appending, creating it if need be; NULL is a duplicate of stderr as it is now.
 * The level starts at INFO. Errors: EINVAL (an unknown flag), ENOMEM, and those of open(2). */
log_t *log_open(const char *path, int flags);

/* Writes one line; a final newline in `format` is optional. Returns 0, also when `level` is below
 * the log's, and leaves errno alone; or -1 with EINVAL or the error of write(2). */
int lprintf(log_t *log, int level, const char *format, ...) TPOOL_LOG_PRINTF(3, 4);

/* Frees the log, once no other thread uses it; NULL is allowed. It gives a background writer up to
 * a second to write what it holds. */
void log_close(log_t *log);

int log_vprintf(log_t *log, int level, const char *format, va_list args) TPOOL_LOG_PRINTF(3, 0);

/* As lprintf(), with the fields after the message as name=value, or as JSON members. In a line
 * that would be too long, the long texts are cut so that the later fields survive. */
int log_record(log_t *log, int level, const char *message, const log_field_t *fields, size_t count);

/* Lines below `level` are skipped from now on. */
int log_set_level(log_t *log, int level);

/* Whether a line at `level` would be written: 1 or 0. */
int log_enabled(const log_t *log, int level);

/* Opens the path again, after the file was rotated. On failure the old file stays in use. A
 * relative path keeps the meaning it had in log_open(). It does nothing for stderr. */
int log_reopen(log_t *log);

/* The descriptor that lines go to. Its number never changes, so dup2() onto it redirects the log
 * to a file that this process could not open itself. */
int log_descriptor(const log_t *log);

/* From now on no call waits for the output: lines go to a bounded buffer, which a background thread
 * writes in batches of whole lines. A line that does not fit is dropped (EAGAIN). One below WARN
 * may be held for 10 ms, so call log_flush() before an _exit(). Call it once, while no other thread
 * uses the log, and after any fork(). Errors: EINVAL (already started), ENOMEM, EAGAIN. */
int log_start_writer(log_t *log);

/* Waits up to a second for the background writer to write what it holds now; then ETIMEDOUT.
 * With no writer there is nothing to wait for. */
int log_flush(log_t *log);

/* How many lines have been lost, to a failed write or for want of room. */
uint64_t log_dropped(const log_t *log);

/* ---- Spools: a writer's buffer that a parent can read if its child is killed ---- */

/* Call it before fork(), once for each child. Errors: ENOMEM. */
log_spool_t *log_spool_new(void);

/* As log_start_writer(), with `spool` as its buffer; NULL is allowed. */
int log_start_writer_in(log_t *log, log_spool_t *spool);

/* Once that writer's process has ended: writes the lines that it left to `log`. Returns how many
 * could not be written, which log_dropped() does not count. With either NULL it does nothing. */
size_t log_rescue(log_t *log, log_spool_t *spool);

/* In this process alone, where no writer may be using it. NULL is allowed. */
void log_spool_free(log_spool_t *spool);

#ifdef __cplusplus
}
#endif

#endif
