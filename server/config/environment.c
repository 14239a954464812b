#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/span.h"
#include "server/config/sources.h"

/* A variable that was filled from a file often ends in that file's line end. */
static char *copy_trimmed(const char *text)
{
    struct span value = span_of(text);
    while (value.size > 0 && strchr("\r\n", value.data[value.size - 1]) != NULL)
        value.size--;
    value = span_trim(value);
    return strndup(value.data, value.size);
}

static int read_variable(struct config *config, const struct option_spec *option,
                         struct error *error)
{
    char variable[OPTIONS_NAME_SIZE];
    const char *text = getenv(options_variable(option, variable));
    if (text == NULL)
        return 0;

    char *value = copy_trimmed(text);
    if (value == NULL)
        return error_set(error, "out of memory");

    int result = 0;
    if (value[0] != '\0')
        result = sources_set(config, option, value,
                             (struct config_origin){.source = CONFIG_ENVIRONMENT}, error);
    free(value);
    return result;
}

int environment_read(struct config *config, struct error *error)
{
    for (size_t i = 0; i < options_count; i++)
        if (!(options[i].traits & OPTION_NOT_IN_ENV) &&
            read_variable(config, &options[i], error) != 0)
            return -1;
    return 0;
}

/* Kubernetes describes a service named tpoold in variables with our prefix, so only a near miss
 * of an option's variable is worth a word. */
static void check_spelling(const char *entry, config_warn_fn *warn)
{
    char written[OPTIONS_NAME_SIZE];
    char proper[OPTIONS_NAME_SIZE];
    struct error warning;

    (void)snprintf(written, sizeof(written), "%.*s", (int)strcspn(entry, "="), entry);
    const struct option_spec *meant = options_suggest(written + strlen(OPTIONS_ENV_PREFIX));
    if (meant == NULL || (meant->traits & OPTION_NOT_IN_ENV) ||
        strcmp(written, options_variable(meant, proper)) == 0)
        return;
    error_set(&warning, "%s is ignored; did you mean %s?", written, proper);
    warn(warning.text);
}

void environment_warn(config_warn_fn *warn)
{
    for (char **entry = environ; *entry != NULL; entry++)
        if (strncmp(*entry, OPTIONS_ENV_PREFIX, strlen(OPTIONS_ENV_PREFIX)) == 0)
            check_spelling(*entry, warn);
}
