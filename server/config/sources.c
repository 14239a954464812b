#include "server/config/sources.h"

#include <stdlib.h>
#include <string.h>

#include "server/config/value.h"

static int check_only(const struct option_spec *option, const char *text, struct error *error)
{
    struct config scratch = {0};
    int result = value_parse(&scratch, option, text, error);
    value_clear(&scratch, option);
    return result;
}

static int keep_overridden(struct config *config, const struct option_spec *option,
                           const char *text, struct config_origin origin, struct error *error)
{
    if (config->overridden == NULL && (config->overridden = calloc(1, sizeof(*config))) == NULL)
        return error_set(error, "out of memory");
    config->overridden->origins[option - options] = origin;
    return value_parse(config->overridden, option, text, error);
}

static int blame(const struct config *config, const struct option_spec *option, const char *text,
                 struct config_origin origin, struct error *error)
{
    char variable[OPTIONS_NAME_SIZE];

    if (option->traits & OPTION_SECRET)
        text = "...";
    error_set(error, "'%.*s%s': %s", ERROR_QUOTE_BYTES, text,
              strlen(text) > ERROR_QUOTE_BYTES ? "..." : "", error->text);
    if (origin.source == CONFIG_FILE)
        return error_set(error, "%s:%u: %s = %s", config->file, origin.line, option->name,
                         error->text);
    if (origin.source == CONFIG_ENVIRONMENT)
        return error_set(error, "%s=%s", options_variable(option, variable), error->text);
    if (option->letter != '\0')
        return error_set(error, "-%c/--%s %s", option->letter, option->name, error->text);
    return error_set(error, "--%s %s", option->name, error->text);
}

int sources_set(struct config *config, const struct option_spec *option, const char *text,
                struct config_origin origin, struct error *error)
{
    struct config_origin *held = &config->origins[option - options];
    int result;

    if (held->source <= origin.source) {
        *held = origin;
        result = value_parse(config, option, text, error);
    } else if (origin.source == CONFIG_FILE) {
        result = keep_overridden(config, option, text, origin, error);
    } else {
        result = check_only(option, text, error);
    }
    return result == 0 ? 0 : blame(config, option, text, origin, error);
}
