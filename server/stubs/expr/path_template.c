#include "server/stubs/expr/path_template.h"

/* Takes a leading {name} off a path template. Otherwise its `data` is NULL. */
static struct span take_variable(struct span *rest)
{
    struct span after = *rest;
    struct span name = span_cut(&after, '}');

    if (!span_take_prefix(&name, SPAN("{")) || after.data == NULL)
        return (struct span){NULL, 0};
    *rest = after;
    return name;
}

/* Its place among the template's variables, from 1; or 0. */
static size_t group_of(struct span template, struct span name)
{
    size_t group = 0;

    while (template.size > 0) {
        struct span variable = take_variable(&template);

        if (variable.data == NULL)
            template = span_after(template, 1);
        else if (group++, span_equals(variable, name))
            return group;
    }
    return 0;
}

const struct regex *path_template_compile(struct arena *arena, struct span template,
                                          struct error *error)
{
    struct buffer pattern = {0};
    const struct regex *regex = NULL;
    size_t groups = 0;

    while (template.size > 0) {
        if (take_variable(&template).data != NULL) {
            buffer_append_text(&pattern, "([^/]+)");
            groups++;
        } else if (span_take_prefix(&template, SPAN("**"))) {
            buffer_append_text(&pattern, ".*");
        } else {
            if (span_contains(SPAN("\\^$.|?*+()[]{}"), template.data[0]))
                buffer_append_text(&pattern, "\\");
            buffer_append(&pattern, template.data, 1);
            template = span_after(template, 1);
        }
    }
    if (pattern.failed)
        error_set(error, "out of memory");
    else if (groups >= REGEX_MAX_GROUPS)
        error_set(error, "it may have up to %d names", REGEX_MAX_GROUPS - 1);
    else
        regex = regex_compile(arena, buffer_span(&pattern), error);
    buffer_free(&pattern);
    return regex;
}

bool path_template_has(struct span template, struct span name)
{
    return group_of(template, name) > 0;
}

struct span path_template_find(struct span template, const struct regex *regex, struct span path,
                               struct span name, struct effort *effort)
{
    struct span groups[REGEX_MAX_GROUPS];
    size_t group = group_of(template, name);

    if (group == 0 || regex_find(regex, path, groups, effort) <= group)
        return (struct span){NULL, 0};
    return groups[group];
}
