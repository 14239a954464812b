/* The spellings of an option's name. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "server/base/macros.h"
#include "server/config/options.h"

static bool same_letter(char written, char proper)
{
    return (written == '_' ? '-' : tolower((unsigned char)written)) == proper;
}

/* The fewest letters to add, drop or change. `proper` is shorter than OPTIONS_NAME_SIZE. */
static size_t edit_distance(const char *written, const char *proper)
{
    size_t size = strlen(proper);
    size_t row[OPTIONS_NAME_SIZE];

    for (size_t i = 0; i <= size; i++)
        row[i] = i;
    for (; *written != '\0'; written++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= size; i++) {
            size_t change = diagonal + !same_letter(*written, proper[i - 1]);
            diagonal = row[i];
            row[i] = MIN(change, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[size];
}

static const struct option_spec *nearest(const char *name, size_t max_distance)
{
    const struct option_spec *best = NULL;
    size_t best_distance = max_distance + 1;

    for (size_t i = 0; i < options_count; i++) {
        size_t distance = edit_distance(name, options[i].name);
        if (distance < best_distance) {
            best = &options[i];
            best_distance = distance;
        }
    }
    return best;
}

const struct option_spec *options_find(const char *name)
{
    return nearest(name, 0);
}

const struct option_spec *options_suggest(const char *name)
{
    return nearest(name, strlen(name) > 4 ? 2 : 1);
}

const char *options_variable(const struct option_spec *option, char text[OPTIONS_NAME_SIZE])
{
    (void)snprintf(text, OPTIONS_NAME_SIZE, OPTIONS_ENV_PREFIX "%s", option->name);
    for (char *at = text; *at != '\0'; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    return text;
}
