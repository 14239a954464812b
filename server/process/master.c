#include "server/process/master.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/base/report.h"
#include "server/process/crew.h"
#include "server/process/reload.h"
#include "server/process/signals.h"
#include "server/process/systemd.h"
#include "server/process/watch.h"

/* A reload waits while this many earlier crews still drain, so that processes cannot pile up. */
#define MAX_OLD_CREWS 3

struct master {
    struct instance *instance;
    struct children children;
    int signals;
    struct crew *current; /* the first crew, then the last to have been admitted */
    struct crew *next;    /* of a reload under way */
    unsigned crews_made;
    bool reload_wanted;
    bool stopping;
    int status; /* for master_run to return */
    struct error *error;
};

static const struct generation nothing;

static void shed(void *context, struct generation *kept)
{
    struct master *master = context;
    struct crew *other = master->current->generation == kept ? master->next : master->current;

    close(master->signals);
    instance_leave(master->instance);
    if (other != NULL)
        generation_free(other->generation);
}

/* The master lets go of the sockets first. If it held one after the workers had emptied its
 * backlog, more connections could enter, only to be reset. */
static void disband(struct crew *crew, const struct generation *kept)
{
    listeners_unlink(&crew->generation->listeners, &kept->listeners);
    listeners_close(&crew->generation->listeners);
    crew_close_listeners(crew, &kept->listeners);
    crew_dismiss(crew, MESSAGE_RETIRE);
    generation_free(crew->generation);
    free(crew);
}

static void drop_next(struct master *master)
{
    if (master->next != NULL)
        disband(master->next, master->current->generation);
    master->next = NULL;
}

static void stop(struct master *master)
{
    master->stopping = true;
    drop_next(master);
    /* First, as in disband. The workers' copies keep the ports open through --drain-delay. */
    listeners_close(&master->current->generation->listeners);
    crew_dismiss(master->current, MESSAGE_STOP);
}

static void finish_start(struct master *master)
{
    struct crew *crew = master->current;

    if (!crew->failed && !crew_is_ready(crew))
        return;
    if (crew->failed || generation_publish(crew->generation, &nothing, &crew->failure) != 0) {
        *master->error = crew->failure;
        master->status = -1;
        stop(master);
        return;
    }
    crew_admit(crew);
    instance_announce(master->instance);
}

static void fail_reload(struct master *master, const struct error *cause)
{
    report(ERROR, "reload failed, and the old workers serve on: %s", cause->text);
    drop_next(master);
    instance_announce(master->instance);
}

static void begin_reload(struct master *master)
{
    struct error error;

    master->reload_wanted = false;
    systemd_notify("RELOADING=1");
    struct generation *generation =
        reload_open(master->instance, master->current->generation, &error);
    if (generation != NULL && (master->next = crew_new(generation, ++master->crews_made)) == NULL) {
        generation_discard(generation, master->current->generation);
        error_set(&error, "out of memory");
    }
    if (master->next == NULL)
        fail_reload(master, &error);
}

static void finish_reload(struct master *master)
{
    struct crew *old = master->current;
    struct crew *crew = master->next;

    if (!crew->failed && !crew_is_ready(crew))
        return;
    if (crew->failed || generation_publish(crew->generation, old->generation, &crew->failure)) {
        fail_reload(master, &crew->failure);
        return;
    }
    crew_admit(crew);
    master->current = crew;
    master->next = NULL;
    report_to(crew->generation->logs.log[LOGS_MAIN]);
    disband(old, crew->generation);
    report(INFO, "reloaded");
    instance_announce(master->instance);
}

static bool too_many_drain(const struct master *master)
{
    return watch_count_old_crews(&master->children, master->current->number) >= MAX_OLD_CREWS;
}

/* Takes every step that is due, and returns when the next will be. */
static uint64_t advance(struct master *master)
{
    if (!master->stopping && !master->current->admitted)
        finish_start(master);
    if (master->next != NULL)
        finish_reload(master);
    if (master->reload_wanted && !master->stopping && master->current->admitted && !master->next &&
        !too_many_drain(master))
        begin_reload(master);

    uint64_t due_ns = crew_fill(master->current, &master->children);
    uint64_t next_due_ns = master->next ? crew_fill(master->next, &master->children) : due_ns;
    return MIN(due_ns, next_due_ns);
}

/* The master opens the files, as a worker under --user may have no right to. */
static void reopen_logs(struct master *master)
{
    const struct child *child;

    logs_reopen(&master->current->generation->logs);
    if (master->next != NULL)
        logs_reopen(&master->next->generation->logs);
    LIST_FOREACH (child, &master->children.list, link) {
        const struct crew *crew = child->seat != NULL ? child->seat->crew : master->current;
        child_send_logs(child, &crew->generation->logs);
    }
    report(INFO, "reopened the logs");
}

static void stop_on(struct master *master, int number)
{
    struct child *child;

    if (master->stopping && number != SIGINT)
        return;
    report(INFO, "stopping on SIG%s", sigabbrev_np(number));
    systemd_notify("STOPPING=1");
    stop(master);
    if (number == SIGINT)
        LIST_FOREACH (child, &master->children.list, link)
            child_interrupt(child);
}

static void want_reload(struct master *master)
{
    if (master->stopping) {
        report(WARN, "SIGHUP is ignored: the server is stopping");
        return;
    }
    report(INFO, "reloading on SIGHUP%s",
           too_many_drain(master) ? ", once the workers of an earlier reload have drained" : "");
    master->reload_wanted = true;
}

static void take_signals(struct master *master)
{
    for (int number; (number = signals_next(master->signals)) != 0;) {
        if (number == SIGHUP)
            want_reload(master);
        else if (number == SIGUSR1)
            reopen_logs(master);
        else if (number != SIGCHLD)
            stop_on(master, number);
    }
}

static void supervise(struct master *master)
{
    for (;;) {
        uint64_t due_ns = advance(master);
        if (master->stopping && LIST_EMPTY(&master->children.list))
            return;
        watch_wait(&master->children, master->signals, due_ns);

        /* Signals first: one that is sent to the whole group reaches the workers too. */
        take_signals(master);
        if (!watch_attend(&master->children) && master->stopping)
            master->status = EXIT_FAILURE;
    }
}

int master_run(struct instance *instance, struct generation *first, struct error *error)
{
    struct master master = {.instance = instance, .error = error};

    master.children = (struct children){.stats = instance->stats, .shed = shed, .context = &master};
    if ((master.signals = signals_open()) < 0)
        master.status = error_set(error, "cannot watch for signals: %m");
    else if ((master.current = crew_new(first, 0)) == NULL)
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
