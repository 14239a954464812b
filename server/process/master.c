/* The master: it holds the sockets, keeps workers running, and replaces them on a reload. It has
 * one thread, reads nothing from the network and runs no module's code. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/base/report.h"
#include "server/process/instance.h"
#include "server/process/reload_request.h"
#include "server/process/signals.h"
#include "server/process/worker_set.h"
#include "server/stats/history.h"

/* A reload waits while this many earlier sets still drain, so that processes cannot pile up. */
#define MAX_OLD_SETS 3

#define STOPPING "the server is stopping"
#define DROPPED "the reload has dropped the changes; back to the configured settings"

struct master {
    struct instance *instance;
    struct children children;
    int signals;
    struct worker_set *current; /* the first set, then the last to have begun serving */
    struct worker_set *next;    /* of a reload under way */
    unsigned sets_made;
    bool reload_wanted;
    struct reload_requests queued; /* these wait for the reload that is wanted */
    struct reload_requests active; /* and these for the one under way */
    uint64_t dropped_counted;      /* of the lines that the log in use has dropped */
    bool stopping;
    int status; /* for master_run to return */
    struct error *error;
};

static const struct generation nothing;

static void after_fork(void *context, struct generation *kept)
{
    struct master *master = context;
    struct worker_set *other = master->current->generation == kept ? master->next : master->current;

    close(master->signals);
    reload_requests_close(&master->queued);
    reload_requests_close(&master->active);
    instance_leave(master->instance);
    if (other != NULL)
        generation_free(other->generation);
}

/* The master lets go of the sockets first. If it held one after the workers had emptied its
 * backlog, more connections could enter, only to be reset. */
static void retire_set(struct worker_set *set, const struct generation *kept)
{
    listeners_unlink(&set->generation->listeners, &kept->listeners);
    listeners_close(&set->generation->listeners);
    worker_set_close_listeners(set, &kept->listeners);
    worker_set_shut_down(set, MESSAGE_RETIRE);
    generation_free(set->generation);
    free(set);
}

static void drop_next(struct master *master)
{
    if (master->next != NULL)
        retire_set(master->next, master->current->generation);
    master->next = NULL;
}

static void stop(struct master *master)
{
    master->stopping = true;
    reload_requests_answer(&master->queued, STOPPING);
    reload_requests_answer(&master->active, STOPPING);
    drop_next(master);
    /* First, as in retire_set. The workers' copies keep the ports open through --drain-delay. */
    listeners_close(&master->current->generation->listeners);
    worker_set_shut_down(master->current, MESSAGE_STOP);
}

/* Each counter has one writer, a worker's loop, so a worker counts these for the master. */
static void count_dropped_lines(struct master *master)
{
    uint64_t dropped = log_dropped(report_log());
    const struct child *child = worker_set_find_serving(master->current);

    if (dropped == master->dropped_counted || child == NULL)
        return;
    channel_send_number(child->channel, MESSAGE_COUNT_DROPPED, dropped - master->dropped_counted);
    master->dropped_counted = dropped;
}

static void finish_start(struct master *master)
{
    struct worker_set *set = master->current;

    if (!set->failed && !worker_set_is_ready(set))
        return;
    if (set->failed || generation_publish(set->generation, &nothing, &set->failure) != 0) {
        *master->error = set->failure;
        master->status = -1;
        stop(master);
        return;
    }
    worker_set_serve(set);
    instance_announce(master->instance);
}

/* ---- Reloading ---- */

/* `cause` is a copy, as the original may be in the set that this frees. */
static void fail_reload(struct master *master, struct error cause)
{
    report(TPOOL_LOG_ERROR, "reload failed, and the old workers serve on: %s", cause.text);
    history_note(master->instance->stats, HISTORY_RELOAD_FAILED, 0, cause.text);
    drop_next(master);
    instance_announce(master->instance);
    reload_requests_answer(&master->active, cause.text);
}

/* A pipe has been read already, and would now give every default. */
static int check_file(const char *path, struct error *error)
{
    struct stat status;

    if (path != NULL && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return error_set(error, "--config %s is a pipe, which cannot be read again", path);
    return 0;
}

static bool same_text(const char *one, const char *other)
{
    return one == NULL || other == NULL ? one == other : strcmp(one, other) == 0;
}

static int check_fixed(const struct config *old, const struct config *config, struct error *error)
{
    const char *changed = NULL;

    if (config->daemon != old->daemon)
        changed = "daemon";
    else if (config->no_master != old->no_master)
        changed = "no-master";
    else if (!same_text(config->pidfile, old->pidfile))
        changed = "pidfile";
    return changed == NULL ? 0 : error_set(error, "a change of %s needs a restart", changed);
}

/* Opens the generation that is to follow `current`, from the same flags and environment, and the
 * config file, modules and certificates as they now are. NULL on failure. */
static struct generation *open_next_generation(const struct instance *instance,
                                               const struct generation *current,
                                               struct error *error)
{
    if (check_file(current->config->file, error) != 0)
        return NULL;

    struct config *config =
        config_load(current->config->linked_module, instance->argc, instance->argv, error);
    if (config == NULL || check_fixed(current->config, config, error) != 0) {
        config_free(config);
        return NULL;
    }
    return generation_open(config, current, error);
}

static void begin_reload(struct master *master)
{
    struct error error;

    master->reload_wanted = false;
    master->active = master->queued;
    master->queued.count = 0;
    systemd_notify("RELOADING=1");
    struct generation *generation =
        open_next_generation(master->instance, master->current->generation, &error);
    if (generation != NULL &&
        (master->next = worker_set_new(generation, ++master->sets_made)) == NULL) {
        generation_discard(generation, master->current->generation);
        error_set(&error, "out of memory");
    }
    if (master->next == NULL)
        fail_reload(master, error);
}

static void finish_reload(struct master *master)
{
    struct worker_set *old = master->current;
    struct worker_set *set = master->next;

    if (!set->failed && !worker_set_is_ready(set))
        return;
    if (set->failed || generation_publish(set->generation, old->generation, &set->failure)) {
        fail_reload(master, set->failure);
        return;
    }
    worker_set_serve(set);
    master->current = set;
    master->next = NULL;
    count_dropped_lines(master);
    report_to(logs_own(&set->generation->logs));
    master->dropped_counted = 0;
    bool drops_changes = change_sets_any(&old->changes) || old->changes.edits.bytes.size > 0;
    if (drops_changes)
        report(TPOOL_LOG_WARN, "control: " DROPPED);
    retire_set(old, set->generation);
    report(TPOOL_LOG_INFO, "reloaded");
    history_note(master->instance->stats, HISTORY_RELOAD, 0, drops_changes ? DROPPED : "");
    instance_announce(master->instance);
    reload_requests_answer(&master->active, NULL);
}

/* ---- The loop ---- */

static bool too_many_old_sets(const struct master *master)
{
    return watch_count_old_sets(&master->children, master->current->number) >= MAX_OLD_SETS;
}

/* Takes every step that is due, and returns when the next will be. */
static uint64_t advance(struct master *master)
{
    if (!master->stopping && !master->current->serving)
        finish_start(master);
    if (master->next != NULL)
        finish_reload(master);
    if (master->reload_wanted && !master->stopping && master->current->serving && !master->next &&
        !too_many_old_sets(master))
        begin_reload(master);

    uint64_t due_ns = worker_set_fill(master->current, &master->children);
    uint64_t next_due_ns = master->next ? worker_set_fill(master->next, &master->children) : due_ns;
    uint64_t spread_due_ns = worker_set_spread_changes(master->current);
    return MIN(MIN(due_ns, next_due_ns), spread_due_ns);
}

/* The master opens the files, as a worker under --user may have no right to. */
static void reopen_logs(struct master *master)
{
    const struct child *child;

    logs_reopen(&master->current->generation->logs);
    if (master->next != NULL)
        logs_reopen(&master->next->generation->logs);
    LIST_FOREACH (child, &master->children.list, link) {
        const struct worker_set *set = child->member != NULL ? child->member->set : master->current;
        child_send_logs(child, &set->generation->logs);
    }
    report(TPOOL_LOG_INFO, "reopened the logs");
}

static void stop_on(struct master *master, int number)
{
    struct child *child;

    if (master->stopping && number != SIGINT)
        return;
    instance_announce_stop(master->instance, number);
    stop(master);
    if (number == SIGINT)
        LIST_FOREACH (child, &master->children.list, link)
            child_interrupt(child);
}

static void want_reload(struct master *master, const struct signalfd_siginfo *hup)
{
    reload_requests_add(&master->queued, hup);
    if (master->stopping) {
        report(TPOOL_LOG_WARN, "SIGHUP is ignored: " STOPPING);
        reload_requests_answer(&master->queued, STOPPING);
        return;
    }
    report(TPOOL_LOG_INFO, "reloading on SIGHUP%s",
           too_many_old_sets(master) ? ", once the workers of an earlier reload have drained" : "");
    master->reload_wanted = true;
}

static void take_signals(struct master *master)
{
    struct signalfd_siginfo info;

    while (signals_next(master->signals, &info)) {
        int number = (int)info.ssi_signo;

        if (number == SIGHUP && !terminal_sent(&master->instance->terminal, &info))
            want_reload(master, &info);
        else if (number == SIGUSR1)
            reopen_logs(master);
        else if (number != SIGCHLD)
            stop_on(master, number);
    }
}

static void supervise(struct master *master)
{
    struct stats *stats = master->instance->stats;

    for (;;) {
        uint64_t due_ns = advance(master);
        if (master->stopping && LIST_EMPTY(&master->children.list))
            return;
        count_dropped_lines(master);
        uint64_t wait_ns = history_advance(stats, history_now_ns(stats));
        watch_wait(&master->children, master->signals, MIN(due_ns, clock_now_ns() + wait_ns));

        /* Signals first: one that is sent to the whole group reaches the workers too. */
        take_signals(master);
        if (!watch_handle_events(&master->children, &master->current->generation->logs) &&
            master->stopping)
            master->status = EXIT_FAILURE;
    }
}

int master_run(struct instance *instance, struct generation *first, struct error *error)
{
    struct master master = {.instance = instance, .error = error};

    master.children =
        (struct children){.stats = instance->stats, .after_fork = after_fork, .context = &master};
    if ((master.signals = signals_open()) < 0)
        master.status = error_set(error, "cannot watch for signals: %m");
    else if ((master.current = worker_set_new(first, 0)) == NULL)
        master.status = error_set(error, "out of memory");
    else
        supervise(&master);

    if (master.status >= 0)
        instance_report_totals(instance);
    generation_discard(master.current != NULL ? master.current->generation : first, &nothing);
    free(master.current);
    if (master.signals >= 0)
        close(master.signals);
    return master.status;
}
