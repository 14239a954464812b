#include "server/process/instance.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/base/report.h"
#include "server/process/channel.h"
#include "server/stats/history.h"
#include "server/stats/snapshot.h"

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int instance_open(struct instance *instance, const struct config *config, struct error *error)
{
    if ((instance->stats = stats_new(config->workers)) == NULL ||
        history_open(instance->stats) != 0)
        return error_set(error, "cannot map the shared counters: %m");
    if (config->pidfile == NULL || config->is_embedded)
        return 0;
    if ((instance->pidfile = strdup(config->pidfile)) == NULL)
        return error_set(error, "out of memory");
    instance->pidfile_fd = pidfile_lock(instance->pidfile, error);
    return instance->pidfile_fd < 0 ? -1 : 0;
}

void instance_close(struct instance *instance)
{
    instance_remove_pidfile(instance);
    instance_leave(instance);
    free(instance->pidfile);
    history_close(instance->stats);
    stats_free(instance->stats);
}

void instance_announce(struct instance *instance)
{
    systemd_notify("READY=1");
    if (instance->starter >= 0)
        channel_send(instance->starter, MESSAGE_READY, "");
    close_once(&instance->starter);
}

void instance_announce_stop(const struct instance *instance, int signal_number)
{
    report(TPOOL_LOG_INFO, "stopping on SIG%s", sigabbrev_np(signal_number));
    history_note(instance->stats, HISTORY_STOP, 0, "");
    systemd_notify("STOPPING=1");
}

void instance_report_totals(const struct instance *instance)
{
    struct snapshot totals;
    uint64_t refused = 0;

    snapshot_take(&totals, instance->stats);
    for (size_t reason = 0; reason < REFUSAL_COUNT; reason++)
        refused += totals.values[SNAPSHOT_REJECTED + reason];

    const log_field_t fields[] = {
        {"served", .number = (long long)totals.values[SNAPSHOT_REQUESTS]},
        {"refused", .number = (long long)refused},
        {"echo_blocks", .number = (long long)totals.values[SNAPSHOT_ECHO_BLOCKS]},
        {"datagrams",
         .number = (long long)totals.values[SNAPSHOT_DATAGRAMS + STATS_DATAGRAM_ECHOED]},
    };
    (void)log_record(report_log(), TPOOL_LOG_INFO, "stopped", fields, ARRAY_SIZE(fields));
}

void instance_remove_pidfile(struct instance *instance)
{
    if (instance->pidfile_fd >= 0)
        pidfile_remove(instance->pidfile, instance->pidfile_fd);
    instance->pidfile_fd = -1;
}

void instance_leave(struct instance *instance)
{
    close_once(&instance->pidfile_fd);
    close_once(&instance->starter);
}
