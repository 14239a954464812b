#include "pool/log_output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <log.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(TPOOL_LOG_LINE_MAX <= PIPE_BUF, "a pipe must keep a line whole");

static bool is_syslog(const struct log_output *output)
{
    return (output->flags & TPOOL_LOG_SYSLOG) != 0;
}

/* Never connected, so the daemon may start late, or start again. */
static int open_syslog(struct log_output *output, const char *path)
{
    size_t size = strlen(path) + 1;
    if (size > sizeof(output->syslog.sun_path))
        return ENAMETOOLONG;
    output->syslog.sun_family = AF_UNIX;
    memcpy(output->syslog.sun_path, path, size);
    output->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return output->fd < 0 ? errno : 0;
}

/* Not realpath(): rotation may point a symbolic link at another file. */
static char *absolute_path(const char *path)
{
    char folder[PATH_MAX] = "";
    bool is_relative = path[0] != '/' && path[0] != '\0';
    if (is_relative && getcwd(folder, sizeof(folder)) == NULL)
        return NULL;

    size_t size = strlen(folder) + strlen(path) + sizeof("/");
    char *absolute = malloc(size);
    if (absolute != NULL)
        (void)snprintf(absolute, size, "%s%s%s", folder, is_relative ? "/" : "", path);
    return absolute;
}

static int open_path(const struct log_output *output, int mode)
{
    if (output->flags & TPOOL_LOG_NO_WAIT)
        mode |= O_NONBLOCK;
    return open(output->path, mode | O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0640);
}

int log__output_open(struct log_output *output, const char *path, int flags)
{
    output->flags = flags;
    if (is_syslog(output))
        return open_syslog(output, path != NULL ? path : "/dev/log");
    if (path == NULL) {
        output->fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        return output->fd < 0 ? errno : 0;
    }

    output->path = absolute_path(path);
    if (output->path == NULL)
        return errno;
    output->fd = open_path(output, flags & TPOOL_LOG_TRUNCATE ? O_TRUNC : 0);
    if (output->fd >= 0)
        return 0;
    int error = errno;
    free(output->path);
    return error;
}

/* dup3() swaps the file in one step, so writers need no lock. */
int log__output_reopen(struct log_output *output)
{
    if (output->path == NULL)
        return 0;
    int fd = open_path(output, 0);
    if (fd < 0)
        return errno;
    int error = dup3(fd, output->fd, O_CLOEXEC) < 0 ? errno : 0;
    close(fd);
    return error;
}

void log__output_close(struct log_output *output)
{
    close(output->fd);
    free(output->path);
}

static bool await_writable(int fd, int timeout_ms)
{
    struct pollfd wanted = {.fd = fd, .events = POLLOUT};
    return poll(&wanted, 1, timeout_ms) != 0;
}

static ssize_t write_once(struct log_output *output, const char *lines, size_t size, bool may_wait)
{
    if (is_syslog(output)) {
        /* A datagram is its own frame, and needs no newline. */
        ssize_t sent = sendto(output->fd, lines, size - 1, may_wait ? 0 : MSG_DONTWAIT,
                              (const struct sockaddr *)&output->syslog, sizeof(output->syslog));
        return sent < 0 ? sent : sent + 1;
    }
    /* Polling leaves O_NONBLOCK alone, which stderr shares with other programs. */
    if (!may_wait && !await_writable(output->fd, 0)) {
        errno = EAGAIN;
        return -1;
    }
    return write(output->fd, lines, size);
}

static int write_fully(struct log_output *output, const char *lines, size_t size, bool may_wait,
                       size_t *written)
{
    while (*written < size) {
        ssize_t count = write_once(output, lines + *written, size - *written, may_wait);
        if (count >= 0)
            *written += (size_t)count;
        else if (errno == EAGAIN && may_wait)
            await_writable(output->fd, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* A closed pipe and a file at its size limit each raise a signal that would end the process. */
static void block_write_signals(sigset_t *saved)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, saved);
}

static void restore_signals(const sigset_t *saved, int error)
{
    if (error == EPIPE || error == EFBIG) {
        sigset_t raised;
        sigemptyset(&raised);
        sigaddset(&raised, error == EPIPE ? SIGPIPE : SIGXFSZ);
        (void)sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

int log__output_write(struct log_output *output, const char *lines, size_t size, bool may_wait)
{
    sigset_t saved;
    size_t written = 0;

    block_write_signals(&saved);
    int error = write_fully(output, lines, size, may_wait, &written);
    restore_signals(&saved, error);

    for (size_t i = written; i < size; i++) {
        if (lines[i] == '\n')
            output->dropped++;
    }
    return error;
}

size_t log__output_piece(const struct log_output *output, const char *lines, size_t size)
{
    struct stat status;
    bool is_whole =
        size <= PIPE_BUF || (fstat(output->fd, &status) == 0 && S_ISREG(status.st_mode));
    size_t window = is_whole ? size : PIPE_BUF;
    const char *last =
        is_syslog(output) ? memchr(lines, '\n', window) : memrchr(lines, '\n', window);

    return (size_t)(last - lines) + 1;
}
