#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "server/config/sources.h"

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
