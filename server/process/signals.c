#include "server/process/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#include "server/base/macros.h"

const int signals_handled[SIGNALS_COUNT] = {SIGTERM, SIGQUIT, SIGINT, SIGHUP, SIGUSR1};

static sigset_t change_mask(int how)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    for (size_t i = 0; i < SIGNALS_COUNT; i++)
        sigaddset(&set, signals_handled[i]);
    pthread_sigmask(how, &set, NULL);
    return set;
}

void signals_defer_harmless(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

int signals_open(void)
{
    /* If whoever started us ignored it, workers would vanish with no status to collect. */
    (void)signal(SIGCHLD, SIG_DFL);

    sigset_t set = change_mask(SIG_BLOCK);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool signals_next(int fd, struct signalfd_siginfo *info)
{
    return read(fd, info, sizeof(*info)) == sizeof(*info);
}

void signals_block(void)
{
    change_mask(SIG_BLOCK);
}

void signals_unblock(void)
{
    change_mask(SIG_UNBLOCK);
}

/* The thread inherits the mask, so there is no moment when a signal can reach it. */
int signals_start_thread(pthread_t *thread, void *(*run)(void *), void *arg)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t blocked;
    sigset_t saved;

    sigfillset(&blocked);
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    int cause = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    errno = cause;
    return cause == 0 ? 0 : -1;
}

/* ---- The terminal ---- */

/* Returns 0, or why the process's controlling terminal cannot be opened. */
static int try_to_open(void)
{
    int fd = open(_PATH_TTY, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

void terminal_note(struct terminal *terminal)
{
    struct sigaction on_hup;
    bool under_nohup = sigaction(SIGHUP, NULL, &on_hup) == 0 && on_hup.sa_handler == SIG_IGN;

    terminal->attached = !under_nohup && try_to_open() == 0;
    terminal->parent = getppid();
}

bool terminal_has_closed(const struct terminal *terminal)
{
    int cause = terminal->attached ? try_to_open() : 0;
    return cause == ENXIO || cause == EIO;
}

/* The kernel tells the session's leader, and a shell passes the signal on to its jobs. */
bool terminal_sent(const struct terminal *terminal, const struct signalfd_siginfo *hup)
{
    pid_t sender = (pid_t)hup->ssi_pid;

    if (hup->ssi_code == SI_KERNEL)
        return terminal->attached;
    return (sender == terminal->parent || sender == getsid(0)) && terminal_has_closed(terminal);
}
