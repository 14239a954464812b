/* The one table of options, which drives flags, environment, config file, --help and --check. */
#ifndef SERVER_CONFIG_OPTIONS_H
#define SERVER_CONFIG_OPTIONS_H

#include "server/config/config.h"

#define OPTIONS_ENV_PREFIX "TPOOLD_"
#define OPTIONS_NAME_SIZE 64

/* Each names the type of its field in struct config. */
enum option_type {
    OPTION_SWITCH,   /* bool */
    OPTION_EITHER,   /* bool: whether it is the second of the two words in `argument` */
    OPTION_CHOICE,   /* unsigned: which of the words in `argument` */
    OPTION_COUNT,    /* unsigned; 0 for "auto", where `argument` offers that */
    OPTION_DURATION, /* uint64_t; CONFIG_AUTO_NS for "auto", likewise */
    OPTION_SIZE,     /* size_t; 0 for "auto", likewise */
    OPTION_TEXT,     /* char * */
    OPTION_LIST,     /* struct string_list */
};

enum option_trait {
    OPTION_COMMAS = 1 << 0,      /* one value may hold several items */
    OPTION_BARE = 1 << 1,        /* the flag alone means "on" */
    OPTION_NOT_IN_FILE = 1 << 2, /* and so not shown by --check */
    OPTION_NOT_IN_ENV = 1 << 3,
    OPTION_SECRET = 1 << 4,  /* no error quotes its value */
    OPTION_LINES = 1 << 5,   /* one value may hold an item on each line */
    OPTION_LIVE = 1 << 6,    /* /control can change it */
    OPTION_PROCESS = 1 << 7, /* it needs a process of the server's own */
    OPTION_COMMAND = 1 << 8, /* it asks for one answer, in place of a server */
};

struct option_spec {
    const char *name;
    enum option_type type;
    size_t offset;        /* of the field in struct config */
    const char *argument; /* as --help shows it; NULL for a switch */
    const char *initial;  /* the default, as a user would write it; NULL for none */
    const char *help;
    const char *heading; /* of the group that starts here */
    char letter;
    unsigned traits;
    uint64_t min; /* of a count or a size */
    uint64_t max; /* of a count */

    /* Vets a text, or one item of a list. Its error gives the reason alone. */
    int (*check)(const char *text, struct error *error);

    /* After `check`: the same, but may also rewrite the text, to no greater length. */
    int (*normalize)(char *text, struct error *error);
};

extern const struct option_spec options[];
extern const size_t options_count;

/* Letter case does not matter, and `_` is as good as `-`. NULL if there is no such option. */
const struct option_spec *options_find(const char *name);

/* The option that `name` is likely a misspelling of, or NULL. */
const struct option_spec *options_suggest(const char *name);

/* Writes the option's environment variable, and returns `text`. */
const char *options_variable(const struct option_spec *option, char text[OPTIONS_NAME_SIZE]);

/* Calls `warn` for each of the routes whose method is more likely a slip. */
void options_warn_of_methods(const struct config *config, config_warn_fn *warn);

#endif
