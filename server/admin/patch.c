/* The body of PATCH /control. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "server/admin/pages.h"
#include "server/config/value.h"
#include "server/json/json_check.h"
#include "server/json/json_tree.h"

#define NOT_AN_OBJECT "expected a JSON object, such as {\"threads\": 4}"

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

static int take_value(const struct patch *patch, const struct json_value *value,
                      struct error *error)
{
    if (value->type == JSON_IS_OBJECT)
        return error_set(error, "a value cannot be an object");
    if (patch->option->type != OPTION_LIST && value->type == JSON_IS_ARRAY)
        return error_set(error, "expected one value, not a list");
    if (patch->option->type != OPTION_LIST)
        return take_text(patch, value->type != JSON_IS_NULL ? value->text : SPAN(""), error);
    if (value->type != JSON_IS_ARRAY && value->type != JSON_IS_NULL)
        return error_set(error, "expected a list of strings");
    JSON_EACH (item, value) {
        if (item->type != JSON_IS_STRING)
            return error_set(error, "a list may hold only strings");
        if (take_text(patch, item->text, error) != 0)
            return -1;
    }
    return 0;
}

static int take_member(struct patch *patch, const struct json_value *member, struct error *error)
{
    struct span name = member->name;

    (void)snprintf(patch->field, CHANGE_NAME_SIZE, "%.*s", (int)name.size, name.data);
    patch->option = strlen(patch->field) == name.size ? find(patch->field) : NULL;
    if (patch->option == NULL)
        return refuse_name(error);
    if (change_mark(patch->change, patch->option).kind != CHANGE_NONE)
        return error_set(error, "it is given twice");
    patch->change->marks[patch->option - options].kind = CHANGE_SET;
    return take_value(patch, member, error);
}

static int take_members(struct patch *patch, const struct json_value *object, struct error *error)
{
    JSON_EACH (member, object) {
        if (take_member(patch, member, error) != 0)
            return patch->field[0] != '\0' ? error_set(error, "%s: %s", patch->field, error->text)
                                           : -1;
    }
    return 0;
}

int patch_parse(struct change *change, struct span body, char field[CHANGE_NAME_SIZE],
                struct error *error)
{
    struct patch patch = {.change = change, .field = field};
    struct span document = json_check(body);
    struct arena arena = {0};
    struct json_failure failure;

    field[0] = '\0';
    if (document.size == 0)
        return error_set(error, "this is not valid JSON; " NOT_AN_OBJECT);
    if (document.data[0] != '{')
        return error_set(error, NOT_AN_OBJECT);

    const struct json_value *root = json_parse(&arena, document, JSON_REPEATS, &failure);
    int result = root != NULL ? take_members(&patch, root, error)
                              : error_set(error, "%s",
                                          failure.cause != NULL ? failure.cause : "out of memory");
    arena_free(&arena);
    return result;
}
