/* A worker's life under the master. It starts, says that it is ready, and accepts nothing until it
 * is told to serve; so until then it may be killed with no loss. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "server/admin/live.h"
#include "server/base/crash.h"
#include "server/base/report.h"
#include "server/process/channel.h"
#include "server/process/child.h"
#include "server/process/worker_process.h"

struct forked {
    struct worker_process worker;
    int channel;
    struct event *commands;
};

/* HUP and USR1 are the master's business, though `killall` sends them here too. */
static void on_signal(evutil_socket_t number, short events, void *context)
{
    struct forked *forked = context;

    (void)events;
    if (number == SIGINT)
        worker_process_abandon(&forked->worker, EXIT_SUCCESS);
    if (number == SIGTERM || number == SIGQUIT)
        channel_send(forked->channel, MESSAGE_REPLACE, "was told to stop");
}

static void on_stuck(void *context)
{
    const struct forked *forked = context;
    channel_send(forked->channel, MESSAGE_REPLACE, "has a stuck handler");
}

static int propose(void *context, const struct change *change, struct error *error)
{
    const struct forked *forked = context;
    return channel_send_change(forked->channel, MESSAGE_PROPOSE, change, error);
}

/* A worker must not serve on with other settings than the rest. */
static void adopt(struct forked *forked, const struct message *message)
{
    struct change sum = {0};
    struct error error;

    if (channel_read_change(message, &sum, &error) == 0 &&
        live_adopt(loop_live(forked->worker.loop), &sum, &error) == 0) {
        channel_send(forked->channel, MESSAGE_ADOPTED, "");
    } else {
        error_set(&error, "cannot follow /control: %s", error.text);
        channel_send(forked->channel, MESSAGE_REPLACE, error.text);
    }
    change_clear(&sum);
    if (message->fd >= 0)
        close(message->fd);
}

static void take_log(struct forked *forked, enum log_role role, int fd)
{
    if (fd < 0) {
        report(TPOOL_LOG_ERROR, "cannot reopen a log: out of descriptors");
        return;
    }
    logs_redirect(&forked->worker.generation->logs, role, fd);
    close(fd);
}

/* Returns a command that changes the worker's state. Any other it carries out itself, and then
 * returns MESSAGE_NONE. */
static enum message_kind take_command(struct forked *forked, bool wait)
{
    struct message message;
    enum message_kind kind = channel_receive(forked->channel, &message, wait);

    if (kind == MESSAGE_MAIN_LOG || kind == MESSAGE_ACCESS_LOG)
        take_log(forked, kind == MESSAGE_MAIN_LOG ? LOGS_MAIN : LOGS_ACCESS, message.fd);
    else if (kind == MESSAGE_ADOPT)
        adopt(forked, &message);
    else if (kind == MESSAGE_SETTLED)
        loop_live(forked->worker.loop)->settled = channel_read_number(&message);
    else if (kind == MESSAGE_OUTDATED)
        loop_live(forked->worker.loop)->outdated = channel_read_number(&message);
    else if (kind == MESSAGE_CLOSE_LISTENER)
        loop_close_listener(forked->worker.loop, message.text);
    else if (kind == MESSAGE_COUNT_DROPPED)
        stats_add(&forked->worker.slot->counters.log_dropped, channel_read_number(&message));
    else
        return kind;
    return MESSAGE_NONE;
}

static void on_command(evutil_socket_t channel, short events, void *context)
{
    struct forked *forked = context;
    enum message_kind kind = take_command(forked, false);

    (void)channel;
    (void)events;
    if (kind == MESSAGE_RETIRE) {
        loop_drain(forked->worker.loop, LOOP_RETIRE);
    } else if (kind == MESSAGE_STOP) {
        loop_drain(forked->worker.loop, LOOP_STOP);
    } else if (kind == MESSAGE_CLOSED) {
        report(TPOOL_LOG_WARN, "the master is gone: finishing accepted work, and leaving");
        event_del(forked->commands);
        loop_drain(forked->worker.loop, LOOP_LEAVE);
    }
}

/* A module's start hook may hang, and nothing reads the channel meanwhile. A change of user would
 * clear this setting, so it comes after that. */
static int die_with(pid_t master, struct error *error)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        return error_set(error, "prctl: %m");
    return getppid() == master ? 0 : error_set(error, "the master is gone");
}

static int start(struct forked *forked, pid_t master, struct error *error)
{
    if (account_enter(&forked->worker.generation->account, error) != 0 ||
        die_with(master, error) != 0 || worker_process_start(&forked->worker, error) != 0)
        return -1;

    forked->commands = event_new(loop_base(forked->worker.loop), forked->channel,
                                 EV_READ | EV_PERSIST, on_command, forked);
    if (forked->commands == NULL || event_add(forked->commands, NULL) != 0)
        return error_set(error, "cannot watch the master's channel: %m");
    return 0;
}

static void serve_when_told(struct forked *forked)
{
    enum message_kind kind;

    channel_send(forked->channel, MESSAGE_READY, "");
    do
        kind = take_command(forked, true);
    while (kind == MESSAGE_NONE);
    if (kind != MESSAGE_SERVE)
        return;

    (void)prctl(PR_SET_PDEATHSIG, 0);
    if (!loop_run(forked->worker.loop))
        worker_process_abandon(&forked->worker, EXIT_FAILURE);
}

void forked_run(const struct forked_options *options)
{
    struct forked forked = {.channel = options->channel};
    struct error error;

    forked.worker = (struct worker_process){.generation = options->generation,
                                            .stats = options->stats,
                                            .slot = options->slot,
                                            .on_signal = on_signal,
                                            .on_stuck = on_stuck,
                                            .propose = propose,
                                            .context = &forked};
    crash_watch(options->slot->crashed_in, sizeof(options->slot->crashed_in));

    bool started = start(&forked, options->master, &error) == 0;
    if (started)
        serve_when_told(&forked);
    else
        channel_send(forked.channel, MESSAGE_FAILED, error.text);

    if (forked.commands != NULL)
        event_free(forked.commands);
    worker_process_stop(&forked.worker);
    worker_process_free(&forked.worker);
    logs_close(&options->generation->logs);
    exit(started ? EXIT_SUCCESS : EXIT_FAILURE);
}
