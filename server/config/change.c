#include "server/config/change.h"

#include <stdio.h>

#include "server/base/report.h"
#include "server/config/value.h"

#define HEADER_BYTES offsetof(struct change, values)
#define EDITS_HEADER_BYTES offsetof(struct edits, bytes)

struct change_mark change_mark(const struct change *change, const struct option_spec *option)
{
    return change->marks[option - options];
}

const char *change_name(const struct option_spec *option, char text[CHANGE_NAME_SIZE])
{
    (void)snprintf(text, CHANGE_NAME_SIZE, "%s%s", option->name,
                   option->type == OPTION_LIST ? "s" : "");
    for (char *dash = text; (dash = strchr(dash, '-')) != NULL;)
        *dash = '_';
    return text;
}

const struct option_spec *change_next(const struct option_spec *option)
{
    for (option = option == NULL ? options : option + 1; option < options + options_count; option++)
        if (option->traits & OPTION_LIVE)
            return option;
    return NULL;
}

void change_reset_all(struct change *change)
{
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        change->marks[option - options].kind = CHANGE_RESET;
}

bool change_sets_any(const struct change *change)
{
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        if (change_mark(change, option).kind == CHANGE_SET)
            return true;
    return false;
}

bool change_is_outdated(const struct change *sum, const struct change *call)
{
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        if (call->is_conditional && change_mark(sum, option).version > call->version)
            return true;
    return false;
}

static void describe_option(struct buffer *line, const struct change *call,
                            const struct option_spec *option)
{
    char name[CHANGE_NAME_SIZE];
    char text[UNITS_TEXT_SIZE];
    const char *value;
    size_t count = 0;

    buffer_append_text(line, " ");
    buffer_append_text(line, change_name(option, name));
    buffer_append_text(line, option->type == OPTION_LIST ? "=[" : "=");
    for (; (value = value_format(&call->values, option, count, text)) != NULL; count++) {
        buffer_append_text(line, count > 0 ? ", " : "");
        buffer_append_text(line, value);
    }
    buffer_append_text(line, option->type == OPTION_LIST ? "]" : count == 0 ? "none" : "");
}

/* Lists come last, as a text that is too long is cut. */
struct error change_describe(const struct change *call)
{
    struct buffer line = {0};
    struct error words;

    for (int lists = 0; lists <= 1; lists++) {
        for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
            if (change_mark(call, option).kind == CHANGE_SET &&
                (option->type == OPTION_LIST) == lists)
                describe_option(&line, call, option);
    }
    if (call->edits.serials > 0)
        error_set(&words, "changed the stubs, by %.*s", CHANGE_NAME_SIZE, call->name);
    else if (change_sets_any(call))
        error_set(&words, "set%.*s", (int)line.size, line.size > 0 ? line.data : "");
    else
        error_set(&words, "back to the configured settings");
    buffer_free(&line);
    return words;
}

static void report_warning(const char *text)
{
    report(TPOOL_LOG_WARN, "control: %s", text);
}

static bool commit_edits(struct change *sum, struct change *call)
{
    struct edits result = {0};

    if (!edits_add(&sum->edits, &call->edits, &result))
        return false;
    buffer_free(&sum->edits.bytes);
    sum->edits = result;
    sum->version++;
    change_clear(call);
    return true;
}

bool change_commit(struct change *sum, struct change *call)
{
    if (call->edits.serials > 0)
        return commit_edits(sum, call);
    report(TPOOL_LOG_INFO, "control: %s", change_describe(call).text);
    options_warn_of_methods(&call->values, report_warning);
    sum->version++;
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;) {
        struct change_mark mark = change_mark(call, option);

        if (mark.kind == CHANGE_NONE)
            continue;
        sum->marks[option - options] = (struct change_mark){mark.kind, sum->version};
        value_clear(&sum->values, option);
        value_share(&sum->values, &call->values, option);
    }
    *call = (struct change){0};
    return true;
}

void change_clear(struct change *change)
{
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        value_clear(&change->values, option);
    buffer_free(&change->edits.bytes);
    *change = (struct change){0};
}

/* The marks; then each option that is set, as its texts and an empty one, all ended by NULs;
 * then the edits. */
void change_encode(const struct change *change, struct buffer *out)
{
    char text[UNITS_TEXT_SIZE];
    const char *value;

    buffer_append(out, change, HEADER_BYTES);
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;) {
        if (change_mark(change, option).kind != CHANGE_SET)
            continue;
        for (size_t i = 0; (value = value_format(&change->values, option, i, text)) != NULL; i++)
            buffer_append(out, value, strlen(value) + 1);
        buffer_append(out, "", 1);
    }
    if (change->edits.serials == 0)
        return;
    buffer_append(out, &change->edits, EDITS_HEADER_BYTES);
    buffer_append(out, change->edits.bytes.data, change->edits.bytes.size);
}

static int decode_option(struct change *change, const struct option_spec *option, struct span *rest,
                         struct error *error)
{
    for (;;) {
        struct span text = span_cut(rest, '\0');

        if (rest->data == NULL)
            return error_set(error, "it is cut short");
        if (text.size == 0)
            return 0;
        if (value_parse(&change->values, option, text.data, error) != 0)
            return -1;
    }
}

static int decode_edits(struct edits *edits, struct span bytes, struct error *error)
{
    if (bytes.size < EDITS_HEADER_BYTES)
        return error_set(error, "it is cut short");
    memcpy(edits, bytes.data, EDITS_HEADER_BYTES);
    bytes = span_after(bytes, EDITS_HEADER_BYTES);
    return buffer_append(&edits->bytes, bytes.data, bytes.size) ? 0
                                                                : error_set(error, "out of memory");
}

int change_decode(struct change *change, struct span bytes, struct error *error)
{
    if (bytes.size < HEADER_BYTES)
        return error_set(error, "it is cut short");
    memcpy(change, bytes.data, HEADER_BYTES);
    bytes = span_after(bytes, HEADER_BYTES);

    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        if (change_mark(change, option).kind == CHANGE_SET &&
            decode_option(change, option, &bytes, error) != 0)
            return -1;
    return bytes.size > 0 ? decode_edits(&change->edits, bytes, error) : 0;
}
