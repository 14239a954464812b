#include "server/process/signals.h"

#include <stddef.h>
#include <unistd.h>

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
