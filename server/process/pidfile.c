#include "server/process/pidfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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
