#include "server/process/worker_process.h"

#include <unistd.h>

#include "server/base/report.h"
#include "server/stubs/stubs.h"
#include "server/worker/tables.h"

#define KEY_OF_STUB_LOADS 1 /* among the sequences */

static void report_from_libevent(int severity, const char *text)
{
    static struct report_limit limit;
    report_limited(&limit, severity >= EVENT_LOG_WARN ? TPOOL_LOG_WARN : TPOOL_LOG_DEBUG,
                   "libevent: %s", text);
}

static void report_warning(const char *text)
{
    report(TPOOL_LOG_WARN, "%s", text);
}

/* One worker gives the warnings for all. */
static int open_stubs(struct app *app, struct generation *generation, struct error *error)
{
    if (generation->config->stubs == NULL && !generation->config->control)
        return 0;

    bool is_first =
        sequences_next(generation->sequences, SEQUENCE_OF_SERVER, KEY_OF_STUB_LOADS) == 0;
    app->stubs = stubs_open(&app->router, buffer_span(&generation->stubs),
                            is_first ? report_warning : NULL, error);
    buffer_free(&generation->stubs);
    return app->stubs != NULL ? 0 : -1;
}

static int start_app(struct worker_process *worker, struct error *error)
{
    struct generation *generation = worker->generation;

    worker->app = app_open(generation->config, &tables_builtin, worker->stats,
                           generation->sequences, generation->modules, error);
    module_files_free(generation->modules);
    generation->modules = NULL;
    if (worker->app == NULL || open_stubs(worker->app, generation, error) != 0)
        return -1;
    worker->app->modules.worker = worker;
    worker->app->modules.gauges = &worker->slot->gauges;
    worker->app_started = modules_start(&worker->app->modules, generation->topics, error) == 0;
    return worker->app_started ? 0 : -1;
}

static int start_loop(struct worker_process *worker, struct error *error)
{
    struct generation *generation = worker->generation;
    const struct loop_options options = {
        .config = generation->config,
        .app = worker->app,
        .tls = generation->tls,
        .stats = worker->stats,
        .slot = worker->slot,
        .access_log = generation->logs.log[LOGS_ACCESS],
        .record = generation->record,
        .on_stuck = worker->on_stuck,
        .propose = worker->propose,
        .context = worker->context,
    };

    if (!generation->config->is_embedded)
        event_set_log_callback(report_from_libevent);
    worker->loop = loop_new(&options, error);
    return worker->loop != NULL ? 0 : -1;
}

static int hand_over_sockets(struct worker_process *worker, struct error *error)
{
    struct listeners *listeners = &worker->generation->listeners;

    for (size_t i = 0; i < listeners->count; i++) {
        struct listener listener = listeners->items[i];
        listeners->items[i].fd = -1;
        if (loop_listen(worker->loop, listener.fd, listener.kind, listener.activated, error) != 0)
            return -1;
    }
    return 0;
}

static int watch_signals(struct worker_process *worker, struct error *error)
{
    for (size_t i = 0; i < SIGNALS_COUNT; i++) {
        worker->signals[i] = evsignal_new(loop_base(worker->loop), signals_handled[i],
                                          worker->on_signal, worker->context);
        if (worker->signals[i] == NULL || event_add(worker->signals[i], NULL) != 0)
            return error_set(error, "cannot watch for signals: %m");
    }
    signals_unblock();
    return 0;
}

int worker_process_start(struct worker_process *worker, struct error *error)
{
    stats_enter(worker->slot);
    if (logs_start_writers(&worker->generation->logs, worker->generation->config, error) != 0)
        return -1;
    report_share(&worker->log_share, report_log());
    if (start_app(worker, error) != 0 || start_loop(worker, error) != 0 ||
        hand_over_sockets(worker, error) != 0)
        return -1;
    app_report_unread_settings(worker->app);
    return worker->on_signal != NULL ? watch_signals(worker, error) : 0;
}

void worker_process_stop(struct worker_process *worker)
{
    /* With its event gone, a second TERM would kill the process in the midst of a stop hook. */
    if (worker->on_signal != NULL)
        signals_block();
    for (size_t i = 0; i < SIGNALS_COUNT; i++)
        if (worker->signals[i] != NULL)
            event_free(worker->signals[i]);
    if (worker->loop != NULL)
        loop_free(worker->loop);
    if (worker->app_started)
        modules_stop(&worker->app->modules);
    report_unshare(&worker->log_share);
}

void worker_process_free(struct worker_process *worker)
{
    if (worker->app != NULL)
        stubs_close(worker->app->stubs);
    app_close(worker->app);
}

void worker_process_abandon(struct worker_process *worker, int status)
{
    logs_flush(&worker->generation->logs);
    _exit(status);
}
