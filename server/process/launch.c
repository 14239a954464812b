/* From a loaded configuration to a running server, with or without a master. */
#include <paths.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "server/base/report.h"
#include "server/process/channel.h"
#include "server/process/instance.h"
#include "server/process/process.h"
#include "server/process/signals.h"
#include "server/process/single.h"

static int go_to_background(struct instance *instance, const struct config *config,
                            struct error *error)
{
    int result = daemon_fork(&instance->starter, error);

    if (result == 0 && instance->starter < 0 && !config->log_file && access(_PATH_LOG, F_OK) != 0)
        (void)fputs("tpoold: running, but there is no syslog at " _PATH_LOG
                    "; --log-file would keep the log\n",
                    stderr);
    return result;
}

/* Returns 1 if this process is to serve, 0 if it has started a daemon that does, or -1. */
static int prepare(struct instance *instance, const struct config *config,
                   struct listeners *activated, struct error *error)
{
    /* A write to a closed peer, or to a log at its size limit, must fail and not kill. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    if (daemon_fill_streams(error) != 0 || systemd_take_sockets(activated, error) != 0 ||
        (config->daemon && go_to_background(instance, config, error) != 0))
        return -1;
    if (config->daemon && instance->starter < 0)
        return 0;
    terminal_note(&instance->terminal);
    signals_defer_harmless(); /* before the pidfile invites them */
    return instance_open(instance, config, error) == 0 ? 1 : -1;
}

static int serve(struct instance *instance, struct config *config, struct error *error)
{
    struct generation activated = {0}; /* holds only the sockets from systemd */
    struct generation *first = NULL;
    int prepared = prepare(instance, config, &activated.listeners, error);

    if (prepared > 0)
        first = generation_open(config, &activated, error);
    else
        config_free(config);
    listeners_free(&activated.listeners);
    if (first == NULL)
        return prepared == 0 ? EXIT_SUCCESS : -1;

    report_to(logs_own(&first->logs));
    if (first->config->no_master)
        return single_run(instance, first, error);
    return master_run(instance, first, error);
}

int launch_server(struct config *config, int argc, char *const *argv, struct error *error)
{
    struct instance instance = INSTANCE_INIT;

    instance.argc = argc;
    instance.argv = argv;
    int status = serve(&instance, config, error);

    if (status < 0 && instance.starter >= 0)
        channel_send(instance.starter, MESSAGE_FAILED, error->text);
    instance_close(&instance);
    return status;
}
