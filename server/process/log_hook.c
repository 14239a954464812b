/* The logs write syslog's messages to a socket, and this thread reads them. So a hook that is slow
 * costs only dropped lines, as a slow disk does. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <syslog.h>
#include <tpoold.h>
#include <unistd.h>

#include "server/process/logs.h"
#include "server/process/signals.h"

struct log_hook {
    const struct config *config;
    int ends[2]; /* the thread's, and the logs' */
    pthread_t thread;
};

static _Thread_local const struct config *served;

static enum tpoold_level level_of(long priority)
{
    switch (LOG_PRI(priority)) {
    case LOG_DEBUG:
        return TPOOLD_DEBUG;
    case LOG_INFO:
        return TPOOLD_INFO;
    case LOG_WARNING:
        return TPOOLD_WARN;
    default:
        return TPOOLD_ERROR;
    }
}

/* `message` is "<priority>program[pid]: text". */
static void deliver(const struct config *config, const char *message)
{
    const char *head_end = strstr(message, "]: ");

    if (head_end != NULL)
        config->linked_module->log(config->context, level_of(strtol(message + 1, NULL, 10)),
                                   head_end + strlen("]: "));
}

static void *run(void *arg)
{
    const struct log_hook *hook = arg;
    char message[TPOOL_LOG_LINE_MAX + 1];
    ssize_t size;

    pthread_setname_np(pthread_self(), "tpoold-log");
    served = hook->config;
    while ((size = recv(hook->ends[0], message, TPOOL_LOG_LINE_MAX, 0)) != 0) {
        if (size > 0) {
            message[size] = '\0';
            deliver(hook->config, message);
        } else if (errno != EINTR) {
            break;
        }
    }
    return NULL;
}

static void release(struct log_hook *hook)
{
    close(hook->ends[0]);
    close(hook->ends[1]);
    free(hook);
}

struct log_hook *log_hook_start(const struct config *config)
{
    struct log_hook *hook = malloc(sizeof(*hook));

    if (hook == NULL || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, hook->ends) != 0) {
        free(hook);
        return NULL;
    }
    hook->config = config;
    if (signals_start_thread(&hook->thread, run, hook) == 0)
        return hook;
    release(hook);
    return NULL;
}

/* A connected SOCK_SEQPACKET socket ignores the address that a message is sent to. */
log_t *log_hook_open_log(const struct log_hook *hook, int flags)
{
    log_t *log = log_open(NULL, flags | TPOOL_LOG_SYSLOG);

    if (log == NULL || dup3(hook->ends[1], log_descriptor(log), O_CLOEXEC) >= 0)
        return log;
    log_close(log);
    return NULL;
}

bool log_hook_is_caller(const struct config *config)
{
    return served == config;
}

/* Not by a close, as a child of the program may have a copy of the descriptor. */
void log_hook_stop(struct log_hook *hook)
{
    if (hook == NULL)
        return;
    (void)shutdown(hook->ends[1], SHUT_WR);
    pthread_join(hook->thread, NULL);
    release(hook);
}
