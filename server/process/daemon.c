/* A daemon's habits. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/process/channel.h"
#include "server/process/instance.h"

/* ---- --daemon ---- */

int daemon_fill_streams(struct error *error)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return error_set(error, "cannot open /dev/null: %m");
    return 0;
}

/* At once, not when ready: workers would inherit the streams, and `$(tpoold -d)` never end. */
static int detach(struct error *error)
{
    (void)setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    return daemon_fill_streams(error);
}

static int await_start(pid_t pid, int channel, struct error *error)
{
    struct message message;

    if (channel_receive(channel, &message, true) == MESSAGE_READY)
        return 0;
    /* So that its ports and its pidfile are free by the time the command returns. */
    (void)waitpid(pid, NULL, 0);
    if (message.kind == MESSAGE_FAILED)
        return error_set(error, "%s", message.text);
    return error_set(error, "the daemon ended before it was listening");
}

int daemon_fork(int *starter, struct error *error)
{
    int ends[2];
    if (channel_open(ends) != 0)
        return error_set(error, "cannot start the daemon: socketpair: %m");

    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        *starter = ends[1];
        return detach(error);
    }

    int result = pid < 0 ? error_set(error, "cannot start the daemon: fork: %m") : 0;
    close(ends[1]);
    if (result == 0)
        result = await_start(pid, ends[0], error);
    close(ends[0]);
    return result;
}

/* ---- --pidfile ---- */

static bool is_still_at(const char *path, int fd)
{
    struct stat named;
    struct stat held;

    return lstat(path, &named) == 0 && fstat(fd, &held) == 0 && named.st_dev == held.st_dev &&
           named.st_ino == held.st_ino;
}

static int take(int fd, const char *path, struct error *error)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    if (fcntl(fd, F_SETLK, &lock) != 0) {
        if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &lock) != 0)
            return error_set(error, "cannot lock --pidfile %s: %m", path);
        return error_set(error, "already running as process %d, which holds --pidfile %s",
                         (int)lock.l_pid, path);
    }
    /* Truncation also refuses anything but a regular file, which must never be removed. */
    if (ftruncate(fd, 0) != 0 || dprintf(fd, "%d\n", (int)getpid()) < 0)
        return error_set(error, "cannot write --pidfile %s: %m", path);
    return 0;
}

int pidfile_lock(const char *path, struct error *error)
{
    for (;;) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, 0644);
        if (fd < 0)
            return error_set(error, "cannot open --pidfile %s: %m", path);
        if (take(fd, path, error) != 0) {
            close(fd);
            return -1;
        }
        /* A server that was exiting may have removed the file between the open and the lock. */
        if (is_still_at(path, fd))
            return fd;
        close(fd);
    }
}

void pidfile_remove(const char *path, int fd)
{
    if (is_still_at(path, fd))
        (void)unlink(path);
    close(fd);
}
