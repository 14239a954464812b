/* Looks up fields, and the parameters in their values. */
#include "proto/http_head.h"

bool http_field_next(struct span *lines, struct http_field *field)
{
    struct span line = span_cut(lines, '\n');

    if (line.size > 0 && line.data[line.size - 1] == '\r')
        line.size--;
    if (line.size == 0)
        return false;
    field->name = span_cut(&line, ':');
    field->value = span_trim(line);
    return true;
}

bool http_field_find(struct span *lines, struct span name, struct span *value)
{
    struct span rest = *lines;

    while (rest.size > name.size) {
        struct http_field field;

        if (rest.data[name.size] == ':' && span_starts_with_nocase(rest, name)) {
            *lines = rest;
            if (http_field_next(lines, &field) && field.name.size == name.size) {
                *value = field.value;
                return true;
            }
        }
        const char *end = memchr(rest.data, '\n', rest.size);
        rest = span_after(rest, end != NULL ? (size_t)(end - rest.data) + 1 : rest.size);
    }
    *lines = rest;
    return false;
}

struct span http_field_first(struct span lines, struct span name)
{
    struct span value = {NULL, 0};

    http_field_find(&lines, name, &value);
    return value;
}

struct span http_value_base(struct span value)
{
    return span_trim(span_cut(&value, ';'));
}

/* Takes a parameter's value, and the semicolon after it, off `rest`. */
static struct span take_value(struct span *rest)
{
    *rest = span_trim(*rest);
    if (!span_starts_with(*rest, SPAN("\"")))
        return span_trim(span_cut(rest, ';'));

    struct span quoted = span_after(*rest, 1);
    size_t size = 0;
    while (size < quoted.size && quoted.data[size] != '"') {
        /* Browsers do not escape a backslash, so one before the last byte escapes nothing. */
        size += quoted.data[size] == '\\' && size + 2 < quoted.size ? 2 : 1;
    }
    *rest = span_after(quoted, size);
    span_cut(rest, ';');
    return (struct span){quoted.data, size};
}

bool http_parameter_next(struct span *rest, struct http_field *parameter)
{
    for (size_t start = 0, at = 0; at < rest->size; at++) {
        if (rest->data[at] == ';')
            start = at + 1;
        if (rest->data[at] == '=') {
            parameter->name = span_trim(span_between(rest->data + start, rest->data + at));
            *rest = span_after(*rest, at + 1);
            parameter->value = take_value(rest);
            return true;
        }
    }
    return false;
}

struct span http_value_parameter(struct span value, struct span name)
{
    struct http_field parameter;

    span_cut(&value, ';');
    while (http_parameter_next(&value, &parameter)) {
        if (span_equals_nocase(parameter.name, name))
            return parameter.value;
    }
    return (struct span){NULL, 0};
}

struct span http_title_case(char *out, struct span name)
{
    bool in_word = false;

    for (size_t i = 0; i < name.size; i++) {
        char lower = (char)(name.data[i] | 0x20);
        bool is_letter = lower >= 'a' && lower <= 'z';

        out[i] = name.data[i];
        if (is_letter)
            out[i] = (char)(in_word ? lower : lower - 0x20);
        in_word = is_letter;
    }
    return (struct span){out, name.size};
}
