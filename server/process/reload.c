#include "server/process/reload.h"

#include <string.h>
#include <sys/stat.h>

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

struct generation *reload_open(const struct instance *instance, const struct generation *current,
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
