#include "server/base/crash.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/base/macros.h"

#define SPARE_STACK_BYTES ((size_t)64 * 1024)

static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

static struct {
    char *note;
    size_t size;
    pid_t pid; /* a child that a handler forks has the same signal handler */
    atomic_flag has_crashed;
    struct sigaction earlier[NSIG];
} watch = {.has_crashed = ATOMIC_FLAG_INIT};

_Thread_local const char *volatile crash_activity;

static _Thread_local void *spare_stack;
static _Thread_local stack_t earlier_stack;

/* After this returns, a faulting instruction runs again, so a core dump or a sanitizer sees the
 * fault itself. A signal that was sent has to be sent again. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    const char *activity = crash_activity;
    bool was_sent = info->si_code <= 0;
    bool is_ours = getpid() == watch.pid && (!was_sent || info->si_pid == watch.pid);

    (void)context;
    if (is_ours && activity != NULL && !atomic_flag_test_and_set(&watch.has_crashed))
        memcpy(watch.note, activity, strnlen(activity, watch.size - 1));
    sigaction(number, &watch.earlier[number], NULL);
    if (was_sent)
        (void)raise(number);
}

void crash_watch(char *note, size_t size)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    watch.note = note;
    watch.size = size;
    watch.pid = getpid();
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        sigaction(faults[i], &action, &watch.earlier[faults[i]]);
}

/* A mapping costs no memory until it is used. */
void crash_thread_start(void)
{
    if (watch.note == NULL)
        return;

    void *memory = mmap(NULL, SPARE_STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return;
    spare_stack = memory;
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SPARE_STACK_BYTES}, &earlier_stack);
}

void crash_thread_stop(void)
{
    if (spare_stack == NULL)
        return;
    sigaltstack(&earlier_stack, NULL);
    munmap(spare_stack, SPARE_STACK_BYTES);
    spare_stack = NULL;
}
