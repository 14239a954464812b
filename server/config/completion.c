/* Scripts with which a shell completes tpoold's options, written from their table. */
#include <ctype.h>
#include <strings.h>

#include "proto/span.h"
#include "server/config/options.h"
#include "server/config/print.h"

/* Bash makes a word of the '=' in --option=value. */
static const char bash_top[] = "_tpoold() {\n"
                               "    local value=$2 option=$3 words= actions=()\n"
                               "    [[ $value != = ]] || value=\n"
                               "    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}\n"
                               "    [[ $value != -* || $3 == = ]] || option=\n"
                               "    case $option in\n";

static const char bash_bottom[] =
    "    esac\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$words\" \"${actions[@]}\" -- \"$value\")\n"
    "}\n"
    "complete -o filenames -F _tpoold tpoold\n";

/* It works both from a file in $fpath and through `source`. */
static const char zsh_bottom[] =
    "\n}\n"
    "if [[ $funcstack[1] == _tpoold ]]; then _tpoold \"$@\"; else compdef _tpoold tpoold; fi\n";

/* Of "FILE|builtin", the words to be typed as they are: "builtin ". */
static void print_words(FILE *out, const char *argument)
{
    struct span rest = span_of(argument + strspn(argument, "["));

    rest = span_cut(&rest, ']');
    for (struct span word; span_next_item(&rest, '|', &word);)
        if (islower((unsigned char)word.data[0]))
            (void)fprintf(out, "%.*s ", (int)word.size, word.data);
}

static bool takes(const struct option_spec *option, const char *kind)
{
    return strstr(option->argument, kind) != NULL;
}

static void print_bash_value(FILE *out, const struct option_spec *option)
{
    (void)fprintf(out, "    --%s", option->name);
    if (option->letter != '\0')
        (void)fprintf(out, " | -%c", option->letter);
    (void)fputs(") words='", out);
    print_words(out, option->argument);
    (void)fprintf(out, "' actions=(%s%s) ;;\n",
                  takes(option, "FILE") || takes(option, "DIR") ? "-f" : "",
                  takes(option, "USER") ? "-u" : "");
}

static void print_bash(FILE *out)
{
    (void)fputs(bash_top, out);
    for (size_t i = 0; i < options_count; i++)
        if (options[i].argument != NULL)
            print_bash_value(out, &options[i]);
    (void)fputs("    *) words='", out);
    for (size_t i = 0; i < options_count; i++)
        (void)fprintf(out, "--%s ", options[i].name);
    (void)fputs("' ;;\n", out);
    (void)fputs(bash_bottom, out);
}

/* Within single quotes, and within the brackets of _arguments. */
static void print_zsh_text(FILE *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '\'')
            (void)fputs("'\\''", out);
        else
            (void)fprintf(out, "%s%c", strchr("[]:\\", *text) != NULL ? "\\" : "", *text);
    }
}

static void print_zsh_value(FILE *out, const struct option_spec *option)
{
    (void)fputs(option->traits & OPTION_BARE ? "::" : ":", out);
    print_zsh_text(out, option->argument);
    (void)fputs(":_alternative \"words\\:word\\:(", out);
    print_words(out, option->argument);
    (void)fprintf(out, ")\"%s%s",
                  takes(option, "FILE") || takes(option, "DIR") ? " files\\:file\\:_files" : "",
                  takes(option, "USER") ? " users\\:user\\:_users" : "");
}

static void print_zsh_flag(FILE *out, const struct option_spec *option, bool is_long)
{
    (void)fprintf(out, " \\\n        '%s", option->type == OPTION_LIST ? "*" : "");
    if (is_long)
        (void)fprintf(out, "--%s%s[", option->name, option->argument != NULL ? "=" : "");
    else
        (void)fprintf(out, "-%c%s[", option->letter, option->argument != NULL ? "+" : "");
    print_zsh_text(out, option->help);
    (void)fputc(']', out);
    if (option->argument != NULL)
        print_zsh_value(out, option);
    (void)fputc('\'', out);
}

static void print_zsh(FILE *out)
{
    (void)fputs("#compdef tpoold\n_tpoold() {\n    _arguments", out);
    for (size_t i = 0; i < options_count; i++) {
        print_zsh_flag(out, &options[i], true);
        if (options[i].letter != '\0')
            print_zsh_flag(out, &options[i], false);
    }
    (void)fputs(zsh_bottom, out);
}

void print_completion(FILE *out, const char *shell)
{
    if (strcasecmp(shell, "zsh") == 0)
        print_zsh(out);
    else
        print_bash(out);
}
