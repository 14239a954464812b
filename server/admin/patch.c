/* The body of PATCH /control. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "server/admin/pages.h"
#include "server/config/value.h"
#include "server/json/json_read.h"

struct patch {
    struct change *change;
    char *field;
    const struct option_spec *option; /* that `field` names */
};

static int refuse_name(struct error *error)
{
    char name[CHANGE_NAME_SIZE];
    const char *separator = " ";

    error_set(error, "only these can be changed:");
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;) {
        error_set(error, "%s%s%s", error->text, separator, change_name(option, name));
        separator = ", ";
    }
    return -1;
}

/* The option's own name is as good as the one that /control shows. */
static const struct option_spec *find(const char *field)
{
    char name[CHANGE_NAME_SIZE];

    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        if (option == options_find(field) || strcasecmp(field, change_name(option, name)) == 0)
            return option;
    return NULL;
}

static int take_name(struct patch *patch, struct span name, struct error *error)
{
    (void)snprintf(patch->field, CHANGE_NAME_SIZE, "%.*s", (int)name.size, name.data);
    patch->option = strlen(patch->field) == name.size ? find(patch->field) : NULL;
    if (patch->option == NULL)
        return refuse_name(error);
    if (change_mark(patch->change, patch->option).kind != CHANGE_NONE)
        return error_set(error, "it is given twice");
    patch->change->marks[patch->option - options].kind = CHANGE_SET;
    return 0;
}

static int take_text(const struct patch *patch, struct span text, struct error *error)
{
    text = span_trim(text);
    if (text.size == 0 && patch->option->type == OPTION_TEXT)
        return 0;

    char *copy = strndup(text.data, text.size);
    int result;
    if (copy == NULL)
        result = error_set(error, "out of memory");
    else if (strlen(copy) != text.size)
        result = error_set(error, "it must hold no NUL");
    else
        result = value_parse(&patch->change->values, patch->option, copy, error);
    if (result != 0 && copy != NULL && patch->option->type == OPTION_LIST)
        error_set(error, "'%.*s': %s", ERROR_QUOTE_BYTES, copy, error->text);
    free(copy);
    return result;
}

static int visit(void *context, enum json_token token, struct span text, struct error *error)
{
    struct patch *patch = context;

    if (token == JSON_NAME)
        return take_name(patch, text, error);
    if (patch->option->type != OPTION_LIST)
        return token == JSON_LIST ? error_set(error, "expected one value, not a list")
                                  : take_text(patch, text, error);
    if (token == JSON_SCALAR)
        return error_set(error, "expected a list of strings");
    return token == JSON_ITEM ? take_text(patch, text, error) : 0;
}

int patch_parse(struct change *change, struct span body, char field[CHANGE_NAME_SIZE],
                struct error *error)
{
    struct patch patch = {.change = change, .field = field};

    field[0] = '\0';
    if (json_read(body, visit, &patch, error) == 0)
        return 0;
    return field[0] != '\0' ? error_set(error, "%s: %s", field, error->text) : -1;
}
