#include "server/process/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

#include "server/base/report.h"
#include "server/config/machine.h"

/* The standard stream that `path` stands for, or -1. Opening it by name would fail on a socket, as
 * under systemd, and on another user's pipe or terminal. */
static int stream_named(const char *path)
{
    static const char *const names[][3] = {
        [STDOUT_FILENO] = {"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"},
        [STDERR_FILENO] = {"/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"},
    };
    char target[PATH_MAX] = ""; /* container images link their log files to these names */

    if (readlink(path, target, sizeof(target) - 1) < 0)
        target[0] = '\0';
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        for (size_t i = 0; i < ARRAY_SIZE(names[fd]); i++)
            if (strcmp(path, names[fd][i]) == 0 || strcmp(target, names[fd][i]) == 0)
                return fd;
    return -1;
}

static int open_one(struct logs *logs, enum log_role role, const char *path,
                    const struct config *config, struct error *error)
{
    int stream = path != NULL ? stream_named(path) : -1;
    int flags = TPOOL_LOG_NO_WAIT | (config->log_json ? TPOOL_LOG_JSON : 0) |
                (config->daemon && path == NULL ? TPOOL_LOG_SYSLOG : 0);

    logs->path[role] = stream < 0 ? path : NULL;
    logs->log[role] = logs->hook != NULL && path == NULL ? log_hook_open_log(logs->hook, flags)
                                                         : log_open(logs->path[role], flags);
    if (logs->log[role] == NULL && path == NULL && errno == EBADF)
        return error_set(error, "cannot log to standard error, which is closed: give --log-file");
    if (logs->log[role] == NULL ||
        (stream >= 0 && dup3(stream, log_descriptor(logs->log[role]), O_CLOEXEC) < 0))
        return error_set(error, "cannot open --%s %s: %m",
                         role == LOGS_ACCESS ? "access-log" : "log-file", path ? path : "-");
    if (role != LOGS_ACCESS)
        (void)log_set_level(logs->log[role], (int)config->log_level);
    return 0;
}

static int open_access(struct logs *logs, const struct config *config, struct error *error)
{
    const char *target = config->access_log;

    if (strcmp(target, "off") == 0)
        return 0;
    if (strcmp(target, "on") == 0)
        target = config->log_file;
    else if (strcmp(target, "-") == 0)
        target = "/dev/stdout";
    return open_one(logs, LOGS_ACCESS, target, config, error);
}

int logs_open(struct logs *logs, const struct config *config, struct error *error)
{
    if (config->is_embedded && config->linked_module->log != NULL && config->log_file == NULL &&
        (logs->hook = log_hook_start(config)) == NULL)
        return error_set(error, "cannot start the log hook's thread: %m");
    if (open_one(logs, LOGS_MAIN, config->log_file, config, error) != 0 ||
        (!config->no_master && open_one(logs, LOGS_MASTER, config->log_file, config, error) != 0))
        return -1;
    return open_access(logs, config, error);
}

log_t *logs_own(const struct logs *logs)
{
    return logs->log[logs->log[LOGS_MASTER] != NULL ? LOGS_MASTER : LOGS_MAIN];
}

void logs_enter_worker(struct logs *logs, log_spool_t *access_spool)
{
    logs->access_spool = access_spool;
    report_to(logs->log[LOGS_MAIN]);
    log_close(logs->log[LOGS_MASTER]);
    logs->log[LOGS_MASTER] = NULL;
    logs->path[LOGS_MASTER] = NULL;
}

int logs_start_writers(struct logs *logs, const struct config *config, struct error *error)
{
    for (enum log_role role = 0; role < LOGS_COUNT; role++) {
        log_spool_t *spool = role == LOGS_ACCESS ? logs->access_spool : NULL;

        if (logs->log[role] != NULL && log_start_writer_in(logs->log[role], spool) != 0) {
            int cause = errno;
            error_set(error, "cannot start the log's thread: %m");
            return machine_blame_stacks(cause, config->threads, error);
        }
    }
    return 0;
}

void logs_reopen(struct logs *logs)
{
    for (enum log_role role = LOGS_MAIN; role <= LOGS_ACCESS; role++)
        if (logs->path[role] != NULL && log_reopen(logs->log[role]) != 0)
            report(TPOOL_LOG_ERROR, "cannot reopen %s: %m", logs->path[role]);
    logs_redirect(logs, LOGS_MASTER, log_descriptor(logs->log[LOGS_MAIN]));
}

void logs_redirect(struct logs *logs, enum log_role role, int fd)
{
    if (logs->path[role] != NULL && dup3(fd, log_descriptor(logs->log[role]), O_CLOEXEC) < 0)
        report(TPOOL_LOG_ERROR, "cannot reopen %s: %m", logs->path[role]);
}

void logs_flush(struct logs *logs)
{
    for (enum log_role role = 0; role < LOGS_COUNT; role++)
        if (logs->log[role] != NULL)
            (void)log_flush(logs->log[role]);
}

void logs_end_hook(struct logs *logs)
{
    logs_flush(logs);
    log_hook_stop(logs->hook);
    logs->hook = NULL;
}

void logs_close(struct logs *logs)
{
    if (report_log() == logs_own(logs))
        report_to(NULL);
    for (enum log_role role = 0; role < LOGS_COUNT; role++)
        log_close(logs->log[role]);
    log_hook_stop(logs->hook);
    *logs = (struct logs){0};
}
