#include "server/process/service.h"

#include <paths.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "server/admin/snapshot.h"
#include "server/base/report.h"
#include "server/process/channel.h"
#include "server/process/daemon.h"
#include "server/process/master.h"
#include "server/process/pidfile.h"
#include "server/process/solo.h"
#include "server/process/systemd.h"

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void service_announce(struct service *service)
{
    systemd_notify("READY=1");
    if (service->starter >= 0)
        channel_send(service->starter, MESSAGE_READY, "");
    close_once(&service->starter);
}

void service_report_totals(const struct service *service)
{
    struct snapshot totals;
    uint64_t refused = 0;

    snapshot_take(&totals, service->stats);
    for (size_t reason = 0; reason < REFUSAL_COUNT; reason++)
        refused += totals.values[SNAPSHOT_REJECTED + reason];

    const log_field_t fields[] = {
        {"served", .number = (long long)totals.values[SNAPSHOT_REQUESTS]},
        {"refused", .number = (long long)refused},
        {"echo_blocks", .number = (long long)totals.values[SNAPSHOT_ECHO_BLOCKS]},
    };
    (void)log_record(report_log(), INFO, "stopped", fields, ARRAY_SIZE(fields));
}

void service_remove_pidfile(struct service *service)
{
    if (service->pidfile_fd >= 0)
        pidfile_remove(service->pidfile, service->pidfile_fd);
    service->pidfile_fd = -1;
}

void service_leave(struct service *service)
{
    close_once(&service->pidfile_fd);
    close_once(&service->starter);
}

static int claim(struct service *service, const struct config *config, struct error *error)
{
    if ((service->stats = stats_new()) == NULL)
        return error_set(error, "cannot map the shared counters: %m");
    if (config->pidfile == NULL)
        return 0;
    if ((service->pidfile = strdup(config->pidfile)) == NULL)
        return error_set(error, "out of memory");
    service->pidfile_fd = pidfile_lock(service->pidfile, error);
    return service->pidfile_fd < 0 ? -1 : 0;
}

static int go_to_background(struct service *service, const struct config *config,
                            struct error *error)
{
    int result = daemon_fork(&service->starter, error);

    if (result == 0 && service->starter < 0 && !config->log_file && access(_PATH_LOG, F_OK) != 0)
        (void)fputs("tpoold: running, but there is no syslog at " _PATH_LOG
                    "; --log-file would keep the log\n",
                    stderr);
    return result;
}

/* Returns 1 if this process is to serve, 0 if it has started a daemon that does, or -1. */
static int prepare(struct service *service, const struct config *config,
                   struct listeners *activated, struct error *error)
{
    /* A write to a closed peer, or to a log at its size limit, must fail and not kill. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    if (daemon_fill_streams(error) != 0 || systemd_take_sockets(activated, error) != 0 ||
        (config->daemon && go_to_background(service, config, error) != 0))
        return -1;
    if (config->daemon && service->starter < 0)
        return 0;
    return claim(service, config, error) == 0 ? 1 : -1;
}

static int serve(struct service *service, struct config *config, struct error *error)
{
    struct generation origin = {0};
    struct generation *first = NULL;
    int prepared = prepare(service, config, &origin.listeners, error);

    if (prepared > 0)
        first = generation_open(config, &origin, error);
    else
        config_free(config);
    listeners_free(&origin.listeners);
    if (first == NULL)
        return prepared == 0 ? EXIT_SUCCESS : -1;

    report_to(first->logs.log[LOGS_MAIN]);
    if (first->config->no_master)
        return solo_run(service, first, error);
    return master_run(service, first, error);
}

int service_run(struct config *config, int argc, char *const *argv, struct error *error)
{
    struct service service = {.argc = argc, .argv = argv, .pidfile_fd = -1, .starter = -1};
    int status = serve(&service, config, error);

    if (status < 0 && service.starter >= 0)
        channel_send(service.starter, MESSAGE_FAILED, error->text);
    service_remove_pidfile(&service);
    service_leave(&service);
    free(service.pidfile);
    stats_free(service.stats);
    return status;
}
