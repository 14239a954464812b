#include "server/process/child.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/base/report.h"

/* A worker keeps its own drain deadline. This much more is for its stop hooks and its logs. */
#define EXIT_GRACE_NS (5 * NS_PER_S)

/* For a worker that has no accepted work to finish. */
#define SHORT_GRACE_NS NS_PER_S

/* Each term is at most INT64_MAX, but a sum of several may not fit. */
static uint64_t add_ns(uint64_t one, uint64_t other)
{
    return one > CHILD_NO_DEADLINE - other ? CHILD_NO_DEADLINE : one + other;
}

static uint64_t deadline_after(uint64_t timeout_ns, uint64_t extra_ns)
{
    return timeout_ns == 0 ? CHILD_NO_DEADLINE : add_ns(clock_now_ns() + timeout_ns, extra_ns);
}

static _Noreturn void become_worker(struct children *children, const struct child *child,
                                    const struct forked_options *options)
{
    const struct child *sibling;

    /* While a copy of the master's end stayed open, that worker would not see the master die. */
    LIST_FOREACH (sibling, &children->list, link) {
        if (sibling->channel >= 0)
            close(sibling->channel);
        if (sibling != child)
            log_spool_free(sibling->access_spool);
    }
    logs_enter_worker(&options->generation->logs, child->access_spool);
    children->after_fork(children->context, options->generation);
    forked_run(options);
}

static int start(struct children *children, struct child *child, struct generation *generation,
                 struct error *error)
{
    int ends[2];

    if ((child->slot = stats_claim(children->stats)) == NULL)
        return error_set(error, "cannot start a worker: %d are running already", STATS_MAX_SLOTS);
    if (generation->logs.log[LOGS_ACCESS] != NULL &&
        (child->access_spool = log_spool_new()) == NULL)
        return error_set(error, "cannot start a worker: mmap: %m");
    if (channel_open(ends) != 0)
        return error_set(error, "cannot start a worker: socketpair: %m");

    struct forked_options options = {generation, children->stats, child->slot, getpid(), ends[1]};
    child->channel = ends[0];
    child->pid = fork();
    if (child->pid == 0)
        become_worker(children, child, &options);

    int result = child->pid < 0 ? error_set(error, "cannot start a worker: fork: %m") : 0;
    close(ends[1]);
    return result;
}

struct child *child_spawn(struct children *children, struct generation *generation,
                          struct error *error)
{
    struct child *child = calloc(1, sizeof(*child));
    if (child == NULL) {
        error_set(error, "cannot start a worker: out of memory");
        return NULL;
    }

    child->channel = -1;
    child->deadline_ns = deadline_after(generation->config->start_timeout_ns, 0);
    LIST_INSERT_HEAD(&children->list, child, link);
    if (start(children, child, generation, error) != 0) {
        child_free(children, child);
        return NULL;
    }
    return child;
}

void child_serve(struct child *child)
{
    child->state = CHILD_SERVING;
    child->since_ns = clock_now_ns();
    channel_send(child->channel, MESSAGE_SERVE, "");
    report(TPOOL_LOG_DEBUG, "worker %d is serving", (int)child->pid);
}

void child_shut_down(struct child *child, enum message_kind command, const struct config *config)
{
    uint64_t delay_ns = command == MESSAGE_STOP ? config->drain_delay_ns : 0;

    if (child->state == CHILD_SERVING) {
        child->state = CHILD_DRAINING;
        child->deadline_ns = deadline_after(config->drain_timeout_ns, delay_ns + EXIT_GRACE_NS);
    } else {
        child->state = CHILD_EXITING;
        child->deadline_ns = deadline_after(SHORT_GRACE_NS, 0);
    }
    child->member = NULL;
    channel_send(child->channel, command, "");
}

void child_interrupt(struct child *child)
{
    /* A worker whose loop runs gets the chance to write out its logs. */
    (void)kill(child->pid, child->state == CHILD_DRAINING ? SIGINT : SIGKILL);
    child->state = CHILD_EXITING;
    child->deadline_ns = deadline_after(SHORT_GRACE_NS, 0);
}

void child_kill_if_late(struct child *child, uint64_t now_ns)
{
    if (now_ns < child->deadline_ns)
        return;

    if (child->cause.text[0] == '\0')
        error_set(&child->cause, "worker %d was killed, as it %s", (int)child->pid,
                  child->state == CHILD_STARTING ? "was not ready within --start-timeout"
                                                 : "had not left after --drain-timeout");
    child->deadline_ns = CHILD_NO_DEADLINE;
    (void)kill(child->pid, SIGKILL);
}

void child_send_logs(const struct child *child, const struct logs *logs)
{
    for (enum log_role role = LOGS_MAIN; role <= LOGS_ACCESS; role++)
        if (logs->path[role] != NULL)
            channel_send_descriptor(child->channel,
                                    role == LOGS_MAIN ? MESSAGE_MAIN_LOG : MESSAGE_ACCESS_LOG,
                                    log_descriptor(logs->log[role]));
}

void child_explain(struct child *child, int status)
{
    if (child->cause.text[0] != '\0')
        return;
    if (!WIFSIGNALED(status)) {
        error_set(&child->cause, "worker %d exited with status %d", (int)child->pid,
                  WEXITSTATUS(status));
        return;
    }

    const char *name = sigabbrev_np(WTERMSIG(status));
    const char *route = child->slot != NULL ? child->slot->crashed_in : "";
    error_set(&child->cause, "worker %d was killed by SIG%s (signal %d%s)%s%.*s", (int)child->pid,
              name != NULL ? name : "RT", WTERMSIG(status),
              WCOREDUMP(status) ? ", core dumped" : "", route[0] != '\0' ? " in the route " : "",
              STATS_ROUTE_SIZE, route);
}

void child_rescue_log(struct child *child, const struct logs *logs)
{
    stats_add(&child->slot->counters.log_dropped,
              log_rescue(logs->log[LOGS_ACCESS], child->access_spool));
}

void child_free(struct children *children, struct child *child)
{
    LIST_REMOVE(child, link);
    if (child->channel >= 0)
        close(child->channel);
    if (child->slot != NULL)
        stats_release(children->stats, child->slot);
    log_spool_free(child->access_spool);
    free(child);
}
