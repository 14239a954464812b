/* The master's watch over all its workers: their messages, their deadlines and their ends. */

#include <poll.h>
#include <sys/wait.h>

#include "server/base/clock.h"
#include "server/base/report.h"
#include "server/process/worker_set.h"
#include "server/stats/history.h"

static int milliseconds_until(uint64_t until_ns)
{
    uint64_t now_ns = clock_now_ns();

    if (until_ns <= now_ns)
        return 0;
    return (int)((until_ns - now_ns) / NS_PER_MS) + 1;
}

void watch_wait(const struct children *children, int signals, uint64_t until_ns)
{
    struct pollfd watched[STATS_MAX_SLOTS + 1]; /* every child has a slot */
    nfds_t count = 0;
    const struct child *child;

    watched[count++] = (struct pollfd){.fd = signals, .events = POLLIN};
    LIST_FOREACH (child, &children->list, link) {
        watched[count++] = (struct pollfd){.fd = child->channel, .events = POLLIN};
        until_ns = MIN(until_ns, child->deadline_ns);
    }
    (void)poll(watched, count, milliseconds_until(until_ns));
}

static bool reap(struct children *children, struct child *child, int status,
                 const struct logs *logs)
{
    child_rescue_log(child, logs);
    worker_set_receive(children, child); /* it may have said why it ends */
    child_explain(child, status);

    bool cut = child->state == CHILD_DRAINING && status != 0;
    if (cut || (child->member != NULL && child->member->set->serving))
        history_note(children->stats, HISTORY_CRASH, child->pid, child->cause.text);
    if (child->member != NULL)
        worker_set_handle_exit(child);
    else if (cut)
        report(TPOOL_LOG_WARN, "a drain was cut short: %s", child->cause.text);
    child_free(children, child);
    return !cut;
}

static void note_suspension(struct children *children, const struct child *child, bool is_suspended)
{
    stats_value *suspended = &child->slot->gauges.suspended;

    if (stats_get(suspended) != is_suspended)
        history_note(children->stats, is_suspended ? HISTORY_SUSPEND : HISTORY_RESUME, child->pid,
                     "");
    stats_set(suspended, is_suspended);
}

static struct child *find(const struct children *children, pid_t pid)
{
    struct child *child = LIST_FIRST(&children->list);
    while (child != NULL && child->pid != pid)
        child = LIST_NEXT(child, link);
    return child;
}

bool watch_handle_events(struct children *children, const struct logs *logs)
{
    struct child *child;
    bool clean = true;
    int status;
    pid_t pid;

    LIST_FOREACH (child, &children->list, link) {
        worker_set_receive(children, child);
        child_kill_if_late(child, clock_now_ns());
    }
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
        if ((child = find(children, pid)) == NULL)
            continue;
        if (WIFSTOPPED(status) || WIFCONTINUED(status))
            note_suspension(children, child, WIFSTOPPED(status));
        else
            clean &= reap(children, child, status, logs);
    }
    return clean;
}

unsigned watch_count_old_sets(const struct children *children, unsigned current)
{
    unsigned count = 0;
    const struct child *child;

    LIST_FOREACH (child, &children->list, link) {
        const struct child *first = LIST_FIRST(&children->list);
        while (first->set_number != child->set_number)
            first = LIST_NEXT(first, link);
        count += first == child && child->set_number != current;
    }
    return count;
}
