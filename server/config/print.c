#include "server/config/print.h"

#include <string.h>

#include "server/base/macros.h"
#include "server/config/value.h"

#define HELP_COLUMN 32
#define HELP_WIDTH 80
#define ORIGIN_COLUMN 40

static const char help_top[] =
    "Usage: tpoold [OPTION]...\n"
    "Serve HTTP, gRPC, WebSocket and echo from a bounded pool of threads, and refuse\n"
    "what does not fit. With no listener option: HTTP on 127.0.0.1:8080, TCP and UDP\n"
    "echo on 127.0.0.1:7007 and admin on 127.0.0.1:8081.\n";

static const char help_bottom[] =
    "\n"
    "ADDR is PORT (loopback), :PORT (every interface), HOST:PORT, [V6]:PORT or\n"
    "unix:PATH; port 0 picks a free one. D is a duration such as 250us, 20ms, 1.5s or\n"
    "2m; 0 turns a timeout off. SIZE is bytes, such as 4096, 64k or 1M. TARGET is an\n"
    "endpoint's path and query, such as /sleep/20ms?status=503; /help lists them.\n"
    "\n"
    "An option comes from its flag, else from a variable such as\n"
    "TPOOLD_QUEUE_TIMEOUT, else from the config file, else from its default.\n"
    "\n"
    "Signals: TERM and QUIT finish accepted work and exit, INT exits at once, HUP\n"
    "reloads, and USR1 reopens the logs.\n"
    "\n"
    "Examples:\n"
    "  Run two requests at a time, let three wait, and refuse the rest:\n"
    "    tpoold -t 2 -q 3\n"
    "  Stand in for a service that takes 50 ms, on every interface:\n"
    "    tpoold --http :8080 --fallback /sleep/50ms\n"
    "  Serve your own handlers on every CPU, in the background:\n"
    "    tpoold --handler ./hello.so -w auto -d --pidfile app.pid --log-file app.log\n"
    "  Show the settings in force, and where each came from:\n"
    "    tpoold -c tpoold.conf --check\n";

/* Goes on from `column`, keeping to the right of HELP_COLUMN, and returns the new column. */
static int print_phrase(FILE *out, int column, const char *text, int size)
{
    if (column + 1 + size > HELP_WIDTH) {
        (void)fputc('\n', out);
        column = 0;
    }
    return column + fprintf(out, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", size, text);
}

static void print_description(FILE *out, int column, const struct option_spec *option)
{
    for (const char *word = option->help; *word != '\0'; word += strspn(word, " ")) {
        int size = (int)strcspn(word, " ");
        column = print_phrase(out, column, word, size);
        word += size;
    }
    if (option->type == OPTION_LIST)
        column = print_phrase(out, column, "(repeats)", sizeof("(repeats)") - 1);
    if (option->initial != NULL) {
        char note[OPTIONS_NAME_SIZE];
        int size = snprintf(note, sizeof(note), "(default: %s)", option->initial);
        print_phrase(out, column, note, size);
    }
    (void)fputc('\n', out);
}

static void print_option(FILE *out, const struct option_spec *option)
{
    if (option->heading != NULL)
        (void)fprintf(out, "\n%s:\n", option->heading);

    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", option->name);
    if (option->argument != NULL)
        column += fprintf(out, " %s", option->argument);
    print_description(out, column > HELP_COLUMN - 2 ? HELP_WIDTH : column, option);
}

void print_help(FILE *out)
{
    (void)fputs(help_top, out);
    for (size_t i = 0; i < options_count; i++)
        print_option(out, &options[i]);
    (void)fputs(help_bottom, out);
}

static void print_origin(FILE *out, int column, const struct config *config,
                         const struct option_spec *option, size_t index)
{
    struct config_origin origin = config->origins[option - options];
    unsigned line = config_line_of(config, option->name, index);
    char variable[OPTIONS_NAME_SIZE];

    (void)fprintf(out, "%*s# ", MAX(ORIGIN_COLUMN - column, 1), "");
    if (origin.source == CONFIG_FLAG)
        (void)fprintf(out, "flag --%s\n", option->name);
    else if (origin.source == CONFIG_ENVIRONMENT)
        (void)fprintf(out, "environment %s\n", options_variable(option, variable));
    else if (origin.source == CONFIG_FILE)
        (void)fprintf(out, "file %s:%u\n", config->file, line != 0 ? line : origin.line);
    else
        (void)fputs("default\n", out);
}

static const char *quote_for(const char *value)
{
    if (strpbrk(value, " \t\"'#;") == NULL && strstr(value, "\u00a0") == NULL)
        return "";
    return strchr(value, '"') == NULL ? "\"" : "'";
}

static void print_setting(FILE *out, const struct config *config, const struct option_spec *option)
{
    char text[UNITS_TEXT_SIZE];
    const char *value;
    size_t count = 0;

    if (option->type == OPTION_TEXT && (option->traits & OPTION_SECRET) &&
        value_format(config, option, 0, text) != NULL) {
        print_origin(out, fprintf(out, "# %s is secret", option->name), config, option, 0);
        return;
    }
    for (; (value = value_format(config, option, count, text)) != NULL; count++) {
        const char *quote = quote_for(value);
        int column = fprintf(out, "%s = %s%s%s", option->name, quote, value, quote);
        print_origin(out, column, config, option, count);
    }
    if (count == 0)
        print_origin(out, fprintf(out, "# %s is not set", option->name), config, option, 0);
}

void print_settings(FILE *out, const struct config *config)
{
    for (size_t i = 0; i < options_count; i++)
        if (!(options[i].traits & OPTION_NOT_IN_FILE))
            print_setting(out, config, &options[i]);
}
