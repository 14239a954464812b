/* One entry of the log as bytes: text, JSON or syslog's framing, escaped and cut to size. */
#ifndef POOL_LOG_LINE_H
#define POOL_LOG_LINE_H

#include <log.h>
#include <stdbool.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

struct log_entry {
    int flags; /* of log_open() */
    int level;
    pid_t pid;
    const char *message;
    size_t message_size;
    const log_field_t *fields;
    size_t field_count;
};

struct log_line {
    size_t size;
    size_t text_max; /* the most bytes that any one text may take */
    bool is_json;
    bool overflowed;
    char bytes[TPOOL_LOG_LINE_MAX];
};

/* Fills `line`, stamped with the present time. Its only newline is its last byte. */
void log__line_format(struct log_line *line, const struct log_entry *entry);

#pragma GCC visibility pop

#endif
