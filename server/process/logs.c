#include "server/process/logs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "server/base/report.h"

static int open_one(struct logs *logs, enum log_role role, const char *path,
                    const struct config *config, struct error *error)
{
    int flags = TPOOL_LOG_NO_WAIT | (config->log_json ? TPOOL_LOG_JSON : 0) |
                (config->daemon && path == NULL ? TPOOL_LOG_SYSLOG : 0);

    logs->path[role] = path;
    logs->log[role] = log_open(path, flags);
    if (logs->log[role] == NULL)
        return error_set(error, "cannot open --%s %s: %m",
                         role == LOGS_MAIN ? "log-file" : "access-log", path ? path : "-");
    return 0;
}

static int open_access(struct logs *logs, const struct config *config, struct error *error)
{
    const char *target = config->access_log;

    if (strcmp(target, "off") == 0)
        return 0;
    if (strcmp(target, "on") == 0)
        return open_one(logs, LOGS_ACCESS, config->log_file, config, error);
    if (strcmp(target, "-") != 0)
        return open_one(logs, LOGS_ACCESS, target, config, error);

    /* Not by way of /dev/stdout, which cannot be opened when it is a socket, as under systemd. */
    if (open_one(logs, LOGS_ACCESS, NULL, config, error) != 0)
        return -1;
    if (dup3(STDOUT_FILENO, log_descriptor(logs->log[LOGS_ACCESS]), O_CLOEXEC) < 0)
        return error_set(error, "cannot open --access-log -: %m");
    return 0;
}

int logs_open(struct logs *logs, const struct config *config, struct error *error)
{
    if (open_one(logs, LOGS_MAIN, config->log_file, config, error) != 0)
        return -1;
    (void)log_set_level(logs->log[LOGS_MAIN], (int)config->log_level);
    return open_access(logs, config, error);
}

int logs_start_writers(struct logs *logs, struct error *error)
{
    for (enum log_role role = 0; role < LOGS_COUNT; role++)
        if (logs->log[role] != NULL && log_start_writer(logs->log[role]) != 0)
            return error_set(error, "cannot start the log's thread: %m");
    return 0;
}

void logs_reopen(struct logs *logs)
{
    for (enum log_role role = 0; role < LOGS_COUNT; role++)
        if (logs->path[role] != NULL && log_reopen(logs->log[role]) != 0)
            report(ERROR, "cannot reopen %s: %m", logs->path[role]);
}

void logs_redirect(struct logs *logs, enum log_role role, int fd)
{
    if (logs->path[role] != NULL && dup3(fd, log_descriptor(logs->log[role]), O_CLOEXEC) < 0)
        report(ERROR, "cannot reopen %s: %m", logs->path[role]);
}

void logs_flush(struct logs *logs)
{
    for (enum log_role role = 0; role < LOGS_COUNT; role++)
        if (logs->log[role] != NULL)
            (void)log_flush(logs->log[role]);
}

void logs_close(struct logs *logs)
{
    if (report_log() == logs->log[LOGS_MAIN])
        report_to(NULL);
    for (enum log_role role = 0; role < LOGS_COUNT; role++)
        log_close(logs->log[role]);
    *logs = (struct logs){0};
}
