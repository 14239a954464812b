#include "server/config/sources.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/span.h"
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

/* ---- Flags ---- */

/* getopt_long's code for a long flag is this plus its place in the table. */
#define FIRST_LONG 256

struct getopt_tables {
    char letters[2 * CONFIG_MAX_OPTIONS + sizeof("+:")];
    struct option names[CONFIG_MAX_OPTIONS + 1];
};

static bool may_be_bare(const struct option_spec *option)
{
    return option->type == OPTION_SWITCH || (option->traits & OPTION_BARE);
}

static void make_tables(struct getopt_tables *tables)
{
    *tables = (struct getopt_tables){.letters = "+:"};
    char *letter = strchr(tables->letters, '\0');

    for (size_t i = 0; i < options_count; i++) {
        const struct option_spec *option = &options[i];
        int argument = may_be_bare(option) ? optional_argument : required_argument;

        tables->names[i] = (struct option){option->name, argument, NULL, FIRST_LONG + (int)i};
        if (option->letter != '\0')
            *letter++ = option->letter;
        if (option->letter != '\0' && !may_be_bare(option))
            *letter++ = ':';
    }
}

static const struct option_spec *option_of(int code)
{
    if (code >= FIRST_LONG)
        return &options[code - FIRST_LONG];

    const struct option_spec *option = options;
    while (option->letter != code)
        option++;
    return option;
}

static int refuse_unknown(const char *word, struct error *error)
{
    if (optopt != 0)
        return error_set(error, "unknown option -%c; see tpoold --help", optopt);

    char name[OPTIONS_NAME_SIZE];
    (void)snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
    const struct option_spec *meant = options_suggest(name);
    if (meant != NULL)
        return error_set(error, "unknown option --%s; did you mean --%s?", name, meant->name);
    return error_set(error, "unknown option --%s; see tpoold --help", name);
}

/* getopt takes an optional value only after `=`. As tpoold has no operands, a next word that is
 * no flag can be nothing but the value. */
static const char *take_value(int code, int argc, char *const *argv)
{
    if (optarg != NULL)
        return optarg;
    if (code >= FIRST_LONG && optind < argc && (argv[optind][0] != '-' || argv[optind][1] == '\0'))
        return argv[optind++];
    return "on";
}

/* As in `--name $UNSET --check`, which must not start a server named --check. */
static bool took_next_flag(char *const *argv)
{
    return optarg != NULL && optarg == argv[optind - 1] && strncmp(optarg, "--", 2) == 0;
}

int flags_read(struct config *config, int argc, char *const *argv, struct error *error)
{
    struct getopt_tables tables;
    int code;

    make_tables(&tables);
    optind = 0; /* starts getopt afresh, as a reload reads the flags again */
    while ((code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1) {
        if (code == '?')
            return refuse_unknown(argv[optind - 1], error);
        if (code == ':')
            return error_set(error, "%s needs a value: %s", argv[optind - 1],
                             option_of(optopt)->argument);
        if (took_next_flag(argv))
            return error_set(error, "%s needs a value: %s, not the flag %s", argv[optind - 2],
                             option_of(code)->argument, optarg);
        if (sources_set(config, option_of(code), take_value(code, argc, argv),
                        (struct config_origin){.source = CONFIG_FLAG}, error) != 0)
            return -1;
    }
    if (optind < argc)
        return error_set(error, "unexpected argument '%s'; see tpoold --help", argv[optind]);
    return 0;
}

/* ---- The environment ---- */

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
