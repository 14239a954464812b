#include "server/process/daemon.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/process/channel.h"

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
