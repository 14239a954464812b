/* Where a log's lines go: a file, stderr or syslog's socket. */
#ifndef POOL_LOG_OUTPUT_H
#define POOL_LOG_OUTPUT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/un.h>

#pragma GCC visibility push(hidden)

struct log_output {
    int fd;
    int flags;  /* of log_open() */
    char *path; /* absolute; NULL unless it is a file */
    struct sockaddr_un syslog;
    _Atomic uint64_t dropped;
};

/* Those that return int return 0 or an error number. `output` starts as zeros. */
int log__output_open(struct log_output *output, const char *path, int flags);
int log__output_reopen(struct log_output *output);
void log__output_close(struct log_output *output);

/* Writes whole lines in one piece, and counts those that it loses. It raises no signal. */
int log__output_write(struct log_output *output, const char *lines, size_t size, bool may_wait);

/* How much of these whole lines to write at once, so that other processes' cannot split them. */
size_t log__output_piece(const struct log_output *output, const char *lines, size_t size);

#pragma GCC visibility pop

#endif
