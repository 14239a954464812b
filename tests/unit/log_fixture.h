/* What the log's suites share. */
#ifndef TESTS_UNIT_LOG_FIXTURE_H
#define TESTS_UNIT_LOG_FIXTURE_H

#include <fcntl.h>
#include <log.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/pool_fixture.h"

static log_t *the_log;
static int reader;

/* Opens the_log on a pipe whose other end is `reader`. */
static inline void open_on_pipe(int flags)
{
    int ends[2];
    char path[32];

    ASSERT_OK(pipe(ends));
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[1]);
    the_log = log_open(path, flags);
    ck_assert_ptr_nonnull(the_log);
    close(ends[1]);
    reader = ends[0];
}

/* The result of one read, until the next call. */
static inline char *read_text(int fd)
{
    static char text[2 * TPOOL_LOG_LINE_MAX];
    ssize_t size = read(fd, text, sizeof(text) - 1);
    ck_assert_int_ge(size, 0);
    text[size] = '\0';
    return text;
}

static inline const char *after(const char *text, const char *marker)
{
    const char *found = strstr(text, marker);
    ck_assert_msg(found != NULL, "no '%s' in '%.200s'", marker, text);
    return found + strlen(marker);
}

#endif
