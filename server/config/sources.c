#include "server/config/sources.h"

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

/* They are read as getopt_long would, which is not used as its state is the whole process's. */
struct flags {
    struct config *config;
    const char *const *next;
    const char *const *end;
    struct error *error;
};

static bool may_be_bare(const struct option_spec *option)
{
    return option->type == OPTION_SWITCH || (option->traits & OPTION_BARE);
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static int set_flag(struct flags *flags, const struct option_spec *option, const char *text)
{
    return sources_set(flags->config, option, text, (struct config_origin){.source = CONFIG_FLAG},
                       flags->error);
}

/* `--name $UNSET --check` must not start a server named --check. */
static int set_from_next(struct flags *flags, const struct option_spec *option, const char *word)
{
    if (flags->next == flags->end)
        return error_set(flags->error, "%s needs a value: %s", word, option->argument);
    if (strncmp(*flags->next, "--", 2) == 0)
        return error_set(flags->error, "%s needs a value: %s, not the flag %s", word,
                         option->argument, *flags->next);
    return set_flag(flags, option, *flags->next++);
}

/* The option of that name, else the only one whose name starts so. */
static const struct option_spec *find_long(struct span name)
{
    const struct option_spec *found = NULL;
    size_t count = 0;

    for (const struct option_spec *option = options; option < options + options_count; option++) {
        if (!span_starts_with(span_of(option->name), name))
            continue;
        if (option->name[name.size] == '\0')
            return option;
        found = option;
        count++;
    }
    return count == 1 ? found : NULL;
}

static int refuse_unknown(struct span written, struct error *error)
{
    char name[OPTIONS_NAME_SIZE];
    (void)snprintf(name, sizeof(name), "%.*s", (int)written.size, written.data);

    const struct option_spec *meant = options_suggest(name);
    if (meant != NULL)
        return error_set(error, "unknown option --%s; did you mean --%s?", name, meant->name);
    return error_set(error, "unknown option --%s; see tpoold --help", name);
}

/* As tpoold has no operands, a next word that is no flag can be nothing but the value. */
static int read_long(struct flags *flags, const char *word)
{
    struct span name = {word + 2, strcspn(word + 2, "=")};
    const struct option_spec *option = find_long(name);

    if (option == NULL)
        return refuse_unknown(name, flags->error);
    if (name.data[name.size] == '=')
        return set_flag(flags, option, name.data + name.size + 1);
    if (may_be_bare(option) && (flags->next == flags->end || is_flag(*flags->next)))
        return set_flag(flags, option, "on");
    return set_from_next(flags, option, word);
}

static const struct option_spec *find_letter(char letter)
{
    for (size_t i = 0; i < options_count; i++)
        if (options[i].letter == letter)
            return &options[i];
    return NULL;
}

/* As in -dt4. */
static int read_letters(struct flags *flags, const char *word)
{
    for (const char *at = word + 1; *at != '\0'; at++) {
        const struct option_spec *option = find_letter(*at);

        if (option == NULL)
            return error_set(flags->error, "unknown option -%c; see tpoold --help", *at);
        if (!may_be_bare(option))
            return at[1] != '\0' ? set_flag(flags, option, at + 1)
                                 : set_from_next(flags, option, word);
        if (set_flag(flags, option, "on") != 0)
            return -1;
    }
    return 0;
}

int flags_read(struct config *config, const char *const *words, size_t count, struct error *error)
{
    struct flags flags = {config, words, words + count, error};

    while (flags.next < flags.end && is_flag(*flags.next)) {
        const char *word = *flags.next++;

        if (strcmp(word, "--") == 0)
            break;
        if ((word[1] == '-' ? read_long(&flags, word) : read_letters(&flags, word)) != 0)
            return -1;
    }
    if (flags.next < flags.end)
        return error_set(error, "unexpected argument '%s'; see tpoold --help", *flags.next);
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
