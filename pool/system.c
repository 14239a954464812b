#include "pool/system.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

unsigned tpool__system_forks;

/* A fault goes to the thread that caused it; blocked, it would kill with no handler run. */
static void fill_asynchronous(sigset_t *signals)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

    sigfillset(signals);
    for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
        sigdelset(signals, faults[i]);
}

int tpool__system_start_thread(pthread_t *thread, size_t stack_size, void *(*run)(void *),
                               void *arg)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = stack_size == 0 ? 0 : pthread_attr_setstacksize(&attributes, stack_size);

    if (error == 0) {
        /* The new thread inherits the mask, so there is no moment when a signal can reach it. */
        sigset_t blocked;
        sigset_t saved;
        fill_asynchronous(&blocked);
        pthread_sigmask(SIG_SETMASK, &blocked, &saved);
        error = pthread_create(thread, &attributes, run, arg);
        pthread_sigmask(SIG_SETMASK, &saved, NULL);
    }
    pthread_attr_destroy(&attributes);
    return error;
}

int tpool__system_usable_cpus(void)
{
    cpu_set_t cpus;
    /* It fails on a machine with more CPUs than the set has bits. */
    return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
}

static void count_fork(void)
{
    tpool__system_forks++;
}

/* Threads that race here may each add the handler, which does no harm. */
int tpool__system_count_forks(void)
{
    static atomic_bool is_counting;
    int error = atomic_load(&is_counting) ? 0 : pthread_atfork(NULL, NULL, count_fork);
    if (error == 0)
        atomic_store(&is_counting, true);
    return error;
}
