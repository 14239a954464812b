/* Settings that are valid, but unlikely to do what was meant. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "server/config/machine.h"
#include "server/config/sources.h"
#include "server/config/value.h"

/* Only a warning: a service manager may make the folder just before the real start. */
static void warn_of_missing_folder(const char *option, const char *path, config_warn_fn *warn)
{
    const char *slash = path != NULL ? strrchr(path, '/') : NULL;
    char folder[PATH_MAX];
    struct error warning;

    if (slash == NULL)
        return;
    (void)snprintf(folder, sizeof(folder), "%.*s", (int)(slash + 1 - path), path);
    if (access(folder, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
        error_set(&warning, "--%s %s: there is no such folder", option, path);
        warn(warning.text);
    }
}

void config_warn(const struct config *config, config_warn_fn *warn)
{
    struct error warning;
    unsigned descriptors = machine_raise_descriptors();

    if (config->max_connections > descriptors) {
        error_set(&warning, "--max-connections %u is more than the limit of %u open descriptors",
                  config->max_connections, descriptors);
        warn(warning.text);
    }
    if (config->settings.count > 0 && !config_has_module(config))
        warn("--set is for modules, and no --handler loads one");
    if (config->log_headers.count > 0 && strcmp(config->access_log, "off") == 0)
        warn("--log-header has no effect without --access-log");
    warn_of_missing_folder("log-file", config->log_file, warn);
    warn_of_missing_folder("access-log", config->access_log, warn);
    warn_of_missing_folder("pidfile", config->pidfile, warn);
    warn_of_missing_folder("ports-file", config->ports_file, warn);
    warn_of_missing_folder("tls-cert-out", config->tls_cert_out, warn);
    environment_warn(warn);
}

static bool file_is_overridden(const struct config *config, size_t index)
{
    return config->overridden != NULL && config->overridden->origins[index].source == CONFIG_FILE;
}

/* The warning shows no value, as one may be a secret. */
void config_warn_of_overrides(const struct config *config, const struct config *previous,
                              config_warn_fn *warn)
{
    char variable[OPTIONS_NAME_SIZE];
    struct error warning;

    for (size_t i = 0; i < options_count; i++) {
        const struct option_spec *option = &options[i];
        bool by_flag = config->origins[i].source == CONFIG_FLAG;

        if (!file_is_overridden(config, i) || value_equal(config->overridden, config, option) ||
            (file_is_overridden(previous, i) &&
             value_equal(config->overridden, previous->overridden, option)))
            continue;
        error_set(&warning, "%s:%u: %s has changed, but %s%s overrides it", config->file,
                  config->overridden->origins[i].line, option->name, by_flag ? "the flag --" : "",
                  by_flag ? option->name : options_variable(option, variable));
        warn(warning.text);
    }
}
