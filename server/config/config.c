#include "server/config/config.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/base/macros.h"
#include "server/config/machine.h"
#include "server/config/sources.h"
#include "server/config/value.h"

/* For the standard streams, logs, the loop's own needs and a process's share of libraries. */
#define SPARE_DESCRIPTORS 32

/* A module may keep a database open in each thread: a file, its journal and its index. */
#define MODULE_DESCRIPTORS_PER_THREAD 3

#define MIB ((uint64_t)1024 * 1024)

#define MOST_RECORD_BODY_MIB 64

/* The range of --max-buffered auto. */
#define LEAST_BUFFERED_MIB 8
#define MOST_BUFFERED_MIB 512

/* A worker's memory stays within this percentage of --max-buffered, plus the fixed part. */
#define WORKER_PERCENT 115
#define WORKER_FIXED_MIB 16

static int set_defaults(struct config *config, struct error *error)
{
    const struct option_spec *displaced =
        config->linked_module != NULL || config->stubs != NULL ? options_find("handler") : NULL;

    for (size_t i = 0; i < options_count; i++)
        if (config->origins[i].source == CONFIG_DEFAULT && options[i].initial != NULL &&
            &options[i] != displaced &&
            value_parse(config, &options[i], options[i].initial, error) != 0)
            return -1;
    return 0;
}

/* Whether any is loaded or linked in, as opposed to the built-in endpoints alone. */
static bool has_module(const struct config *config)
{
    for (size_t i = 0; i < config->handlers.count; i++)
        if (strcmp(config->handlers.items[i], CONFIG_BUILTIN) != 0)
            return true;
    return config->linked_module != NULL;
}

bool config_names_listeners(const struct config *config)
{
    for (enum listener_kind kind = 0; kind < LISTENER_KINDS; kind++)
        if (config->origins[options_find(listener_kind_name(kind)) - options].source !=
            CONFIG_DEFAULT)
            return true;
    return false;
}

static int set_default_listeners(struct config *config, struct error *error)
{
    if (config_names_listeners(config))
        return 0;
    if (value_parse(config, options_find("http"), "127.0.0.1:8080", error) != 0 ||
        value_parse(config, options_find("admin"), "127.0.0.1:8081", error) != 0)
        return -1;
    if (has_module(config))
        return 0;

    char echo[ADDRESS_TEXT_SIZE];
    (void)snprintf(echo, sizeof(echo), "127.0.0.1:%d", CONFIG_ECHO_PORT);
    if (value_parse(config, options_find("echo"), echo, error) != 0)
        return -1;
    return value_parse(config, options_find("udp-echo"), echo, error);
}

static size_t count_listeners(const struct config *config)
{
    size_t count = 0;

    for (enum listener_kind kind = 0; kind < LISTENER_KINDS; kind++)
        count += config->listeners[kind].count;
    return count;
}

/* Clients must not take the descriptors that a program needs for its own work. */
static unsigned connections_that_fit(const struct config *config)
{
    size_t limit = machine_descriptors() / (config->is_embedded ? 2 : 1);
    size_t reserve = SPARE_DESCRIPTORS + CONFIG_ADMIN_CONNECTIONS + count_listeners(config);

    if (has_module(config))
        reserve += (size_t)config->threads * MODULE_DESCRIPTORS_PER_THREAD;
    return (unsigned)(limit - MIN(reserve, limit / 2));
}

size_t config_buffered_that_fits(uint64_t memory_bytes, unsigned workers)
{
    uint64_t each_mib = memory_bytes / MIB / workers;
    uint64_t fitting_mib = (each_mib - MIN(each_mib, WORKER_FIXED_MIB)) * 100 / WORKER_PERCENT;

    return (size_t)(MIB * MIN(MAX(fitting_mib, LEAST_BUFFERED_MIB), MOST_BUFFERED_MIB));
}

static void resolve_auto(struct config *config)
{
    unsigned connections = connections_that_fit(config);
    if (config->max_connections == 0)
        config->max_connections = connections;

    if (config->workers == 0) {
        unsigned cpus = config->no_master ? 1 : machine_cpus();
        config->workers = MIN(cpus, CONFIG_MAX_WORKERS);
    }

    /* A reload's workers run beside the old ones. */
    if (config->max_buffered_bytes == 0)
        config->max_buffered_bytes = config_buffered_that_fits(
            machine_memory_bytes(), config->no_master ? 1 : 2 * config->workers);
}

int config_check_admin(const struct config *config, const struct address *address,
                       struct error *error)
{
    char shown[ADDRESS_TEXT_SIZE];

    if ((!config->control && config->record == 0) || config->admin_token != NULL ||
        address_is_local(address))
        return 0;
    return error_set(error, "--%s needs --admin-token, as other machines can reach admin at %s",
                     config->control ? "control" : "record", address_format(address, shown));
}

struct named_address {
    enum listener_kind kind;
    struct address address;
};

/* The kernel would say only that the address is in use, as if by another program. */
static int add_address(const struct config *config, struct named_address *named, size_t count,
                       const char *text, struct error *error)
{
    struct named_address *last = &named[count];
    char shown[ADDRESS_TEXT_SIZE];

    if (address_parse_for(&last->address, last->kind, text, error) != 0)
        return -1;
    for (size_t i = 0; i < count && !address_is_any_port(&last->address); i++)
        if (address_equal(&named[i].address, &last->address))
            return error_set(error, "--%s %s: an earlier --%s has that address",
                             listener_kind_name(last->kind), address_format(&last->address, shown),
                             listener_kind_name(named[i].kind));
    return last->kind == LISTENER_ADMIN ? config_check_admin(config, &last->address, error) : 0;
}

static int check_addresses(const struct config *config, struct error *error)
{
    struct named_address *named = calloc(count_listeners(config) + 1, sizeof(*named));
    size_t count = 0;
    int result = 0;

    if (named == NULL)
        return error_set(error, "out of memory");
    for (enum listener_kind kind = 0; kind < LISTENER_KINDS; kind++) {
        for (size_t i = 0; result == 0 && i < config->listeners[kind].count; i++) {
            named[count].kind = kind;
            result = add_address(config, named, count++, config->listeners[kind].items[i], error);
        }
    }
    free(named);
    return result;
}

static int check_loadable(const struct string_list *handlers, struct error *error)
{
    for (size_t i = 0; STATIC_LINK && i < handlers->count; i++)
        if (strcmp(handlers->items[i], CONFIG_BUILTIN) != 0)
            return error_set(error,
                             "--handler %s: a static tpoold cannot load modules; link the module "
                             "in with libtpoold, or use the ordinary build",
                             handlers->items[i]);
    return 0;
}

static int check_together(const struct config *config, struct error *error)
{
    if (config->min_threads > config->threads)
        return error_set(error, "--min-threads %u is more than --threads %u", config->min_threads,
                         config->threads);
    if (config->no_master && config->workers > 1)
        return error_set(error, "--workers %u needs the master that %s leaves out", config->workers,
                         config->is_embedded ? "an embedded server" : "--no-master");
    if (config->tls_cert != NULL && config->tls_key == NULL)
        return error_set(error, "--tls-cert %s needs --tls-key", config->tls_cert);
    if (config->tls_key != NULL && config->tls_cert == NULL)
        return error_set(error, "--tls-key %s needs --tls-cert", config->tls_key);
    if (config->daemon && strcmp(config->access_log, "-") == 0)
        return error_set(error, "--access-log - writes to standard output, which --daemon closes");
    if (check_loadable(&config->handlers, error) != 0)
        return -1;
    if (config->record_body_bytes > MOST_RECORD_BODY_MIB * MIB)
        return error_set(error, "--record-body can be at most %dM", MOST_RECORD_BODY_MIB);
    if (config->log_headers.count > CONFIG_MAX_LOG_HEADERS)
        return error_set(error, "--log-header takes at most %d names", CONFIG_MAX_LOG_HEADERS);
    return check_addresses(config, error);
}

bool config_asks_once(const struct config *config)
{
    return config->help || config->version || config->reload_pid != 0 || config->probe != NULL ||
           config->completion != NULL;
}

/* The first option with that trait that is not as its default would have it, or NULL. */
static const struct option_spec *find_given(const struct config *config, enum option_trait trait)
{
    for (size_t i = 0; i < options_count; i++) {
        const struct option_spec *option = &options[i];
        bool is_off =
            option->type == OPTION_SWITCH && value_equal(config, &(struct config){0}, option);

        if ((option->traits & trait) && config->origins[i].source != CONFIG_DEFAULT && !is_off)
            return option;
    }
    return NULL;
}

int config_check_embedded(const struct config *config, struct error *error)
{
    const struct option_spec *option = find_given(config, OPTION_PROCESS);

    if (option == NULL)
        return 0;
    return error_set(
        error, "--%s needs a master or a process of its own, and an embedded server has neither",
        option->name);
}

/* What follows the flags and the environment. */
static int complete(struct config *config, struct error *error)
{
    if ((config->file != NULL && file_read(config, error) != 0) ||
        set_defaults(config, error) != 0 || set_default_listeners(config, error) != 0)
        return -1;
    config->no_master |= config->is_embedded;
    resolve_auto(config);
    return check_together(config, error);
}

static int complete_embedded(struct config *config, struct error *error)
{
    const struct option_spec *command = find_given(config, OPTION_COMMAND);

    if (command != NULL)
        return error_set(error, "--%s is a command, and not an option of a server", command->name);
    return complete(config, error);
}

static int complete_own(struct config *config, struct error *error)
{
    if (config_asks_once(config))
        return set_defaults(config, error);
    machine_raise_descriptors();
    return environment_read(config, error) == 0 ? complete(config, error) : -1;
}

static struct config *load(const struct tpoold_module *linked_module, bool is_embedded,
                           const char *const *flags, size_t count, struct error *error)
{
    struct config *config = calloc(1, sizeof(*config));
    if (config == NULL) {
        error_set(error, "out of memory");
        return NULL;
    }

    config->linked_module = linked_module;
    config->is_embedded = is_embedded;
    if ((count > 0 && flags_read(config, flags, count, error) != 0) ||
        (is_embedded ? complete_embedded(config, error) : complete_own(config, error)) != 0) {
        config_free(config);
        return NULL;
    }
    return config;
}

struct config *config_load(const struct tpoold_module *linked_module, int argc, char *const *argv,
                           struct error *error)
{
    return load(linked_module, false, (const char *const *)argv + 1, (size_t)MAX(argc - 1, 0),
                error);
}

struct config *config_load_embedded(const struct tpoold_module *linked_module,
                                    const char *const *flags, struct error *error)
{
    size_t count = 0;

    while (flags != NULL && flags[count] != NULL)
        count++;
    return load(linked_module, true, flags, count, error);
}

void config_free(struct config *config)
{
    if (config == NULL)
        return;
    for (size_t i = 0; i < options_count; i++) {
        value_clear(config, &options[i]);
        if (config->overridden != NULL)
            value_clear(config->overridden, &options[i]);
    }
    free(config->lines);
    free(config->overridden);
    free(config);
}

unsigned config_line_of(const struct config *config, const char *option, size_t index)
{
    const struct option_spec *spec = options_find(option);

    if (spec->type != OPTION_LIST)
        return config->origins[spec - options].line;
    for (size_t i = 0; i < config->line_count; i++) {
        if (config->lines[i].option == spec && index-- == 0)
            return config->lines[i].number;
    }
    return 0;
}

/* ---- Settings that are valid, but unlikely to do what was meant ---- */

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

static void warn_of_comments(const struct config *config, config_warn_fn *warn)
{
    struct error warning;

    for (size_t i = 0; i < config->line_count; i++) {
        if (!config->lines[i].may_be_cut)
            continue;
        error_set(&warning,
                  "%s:%u: %s: a comment may have cut its text short; quote the whole value, or put "
                  "the comment on a line of its own",
                  config->file, config->lines[i].number, config->lines[i].option->name);
        warn(warning.text);
    }
}

void config_warn(const struct config *config, config_warn_fn *warn)
{
    struct error warning;
    unsigned descriptors = machine_descriptors();

    if (config->max_connections > descriptors) {
        error_set(&warning, "--max-connections %u is more than the limit of %u open descriptors",
                  config->max_connections, descriptors);
        warn(warning.text);
    }
    if (config->settings.count > 0 && !has_module(config))
        warn("--set is for modules, and no --handler loads one");
    if (config->log_headers.count > 0 && strcmp(config->access_log, "off") == 0)
        warn("--log-header has no effect without --access-log");
    options_warn_of_methods(config, warn);
    warn_of_comments(config, warn);
    warn_of_missing_folder("log-file", config->log_file, warn);
    warn_of_missing_folder("access-log", config->access_log, warn);
    warn_of_missing_folder("pidfile", config->pidfile, warn);
    warn_of_missing_folder("ports-file", config->ports_file, warn);
    warn_of_missing_folder("tls-cert-out", config->tls_cert_out, warn);
    if (!config->is_embedded)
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
