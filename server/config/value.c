#include "server/config/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proto/span.h"

/* Words are listed as --help shows them: "one|two|three". */
static struct span word_at(const char *words, unsigned index)
{
    for (; index > 0 && *words != '\0'; words++)
        index -= *words == '|';
    return (struct span){words, strcspn(words, "|")};
}

static int find_word(const char *words, const char *text)
{
    struct span word;
    for (int i = 0; (word = word_at(words, (unsigned)i)).size > 0; i++)
        if (strlen(text) == word.size && strncasecmp(text, word.data, word.size) == 0)
            return i;
    return -1;
}

static bool offers_auto(const struct option_spec *option)
{
    return find_word(option->argument, "auto") >= 0;
}

/* "on" or "off" if `text` is a word for one of those, else NULL. */
static const char *switch_word(const char *text)
{
    if (find_word("on|yes|true|1", text) >= 0)
        return "on";
    return find_word("off|no|false|0", text) >= 0 ? "off" : NULL;
}

static int parse_switch(bool *field, const char *text, struct error *error)
{
    const char *word = switch_word(text);
    if (word == NULL)
        return error_set(error, "expected on or off");
    *field = strcmp(word, "on") == 0;
    return 0;
}

static int parse_word(void *field, const struct option_spec *option, const char *text,
                      struct error *error)
{
    int index = find_word(option->argument, text);
    if (index < 0)
        return error_set(error, "expected one of %s", option->argument);
    if (option->type == OPTION_EITHER)
        *(bool *)field = index == 1;
    else
        *(unsigned *)field = (unsigned)index;
    return 0;
}

static int parse_count(unsigned *field, const struct option_spec *option, const char *text,
                       struct error *error)
{
    bool has_auto = offers_auto(option);
    uint64_t count = 0;

    if (!(has_auto && strcasecmp(text, "auto") == 0) &&
        (!units_parse_count(span_of(text), &count) || count < option->min || count > option->max))
        return error_set(error, "expected a whole number from %" PRIu64 " to %" PRIu64 "%s",
                         option->min, option->max, has_auto ? ", or auto" : "");
    *field = (unsigned)count;
    return 0;
}

static int parse_duration(uint64_t *field, const struct option_spec *option, const char *text,
                          struct error *error)
{
    bool has_auto = offers_auto(option);

    if (strcasecmp(text, "off") == 0)
        *field = 0;
    else if (has_auto && strcasecmp(text, "auto") == 0)
        *field = CONFIG_AUTO_NS;
    else if (!units_parse_duration(span_of(text), field))
        return error_set(error, "expected a duration such as 20ms, 1.5s or 2m, %sor off",
                         has_auto ? "auto " : "");
    return 0;
}

static int parse_size(size_t *field, const struct option_spec *option, const char *text,
                      struct error *error)
{
    bool has_auto = offers_auto(option);
    char least[UNITS_TEXT_SIZE];

    if (has_auto && strcasecmp(text, "auto") == 0) {
        *field = 0;
        return 0;
    }
    if (!units_parse_size(span_of(text), field))
        return error_set(error, "expected a size such as 4096, 64k or 1M%s",
                         has_auto ? ", or auto" : "");
    if (*field < option->min)
        return error_set(error, "expected a size of at least %s",
                         units_format_size((size_t)option->min, least));
    return 0;
}

static int parse_text(char **field, const struct option_spec *option, struct span text,
                      struct error *error)
{
    if (text.size == 0)
        return error_set(error, "expected %s, not an empty value", option->argument);

    free(*field);
    *field = strndup(text.data, text.size);
    if (*field == NULL)
        return error_set(error, "out of memory");
    if (option->check != NULL && option->check(*field, error) != 0)
        return -1;
    return option->normalize != NULL ? option->normalize(*field, error) : 0;
}

static int add_item(struct string_list *list, const struct option_spec *option, struct span text,
                    struct error *error)
{
    char **items = reallocarray(list->items, list->count + 1, sizeof(*items));
    if (items == NULL)
        return error_set(error, "out of memory");
    list->items = items;
    items[list->count] = NULL;
    return parse_text(&items[list->count++], option, text, error);
}

/* Empty lines and comments are skipped. */
static int add_lines(struct string_list *list, const struct option_spec *option, const char *text,
                     struct error *error)
{
    for (size_t size = 0; *text != '\0'; text += size + (text[size] != '\0')) {
        size = strcspn(text, "\r\n");

        struct span line = span_trim((struct span){text, size});
        if (line.size > 0 && line.data[0] != '#' && add_item(list, option, line, error) != 0)
            return error_set(error, "at '%.*s': %s", (int)MIN(line.size, ERROR_QUOTE_BYTES),
                             line.data, error->text);
    }
    return 0;
}

static int parse_list(struct string_list *list, const struct option_spec *option, const char *text,
                      struct error *error)
{
    if ((option->traits & OPTION_LINES) && strpbrk(text, "\r\n") != NULL)
        return add_lines(list, option, text, error);
    if (!(option->traits & OPTION_COMMAS))
        return add_item(list, option, span_of(text), error);

    do {
        struct span item = {text, strcspn(text, ",")};
        if (add_item(list, option, span_trim(item), error) != 0)
            return -1;
        text += item.size + (text[item.size] == ',');
    } while (*text != '\0');
    return 0;
}

int value_parse(struct config *config, const struct option_spec *option, const char *text,
                struct error *error)
{
    void *field = (char *)config + option->offset;

    switch (option->type) {
    case OPTION_SWITCH:
        return parse_switch(field, text, error);
    case OPTION_EITHER:
    case OPTION_CHOICE:
        return parse_word(field, option, text, error);
    case OPTION_COUNT:
        return parse_count(field, option, text, error);
    case OPTION_DURATION:
        return parse_duration(field, option, text, error);
    case OPTION_SIZE:
        return parse_size(field, option, text, error);
    case OPTION_TEXT:
        if ((option->traits & OPTION_BARE) && switch_word(text) != NULL)
            text = switch_word(text);
        return parse_text(field, option, span_of(text), error);
    case OPTION_LIST:
        break;
    }
    return parse_list(field, option, text, error);
}

void value_clear(struct config *config, const struct option_spec *option)
{
    void *field = (char *)config + option->offset;

    if (option->type == OPTION_TEXT) {
        free(*(char **)field);
        *(char **)field = NULL;
    } else if (option->type == OPTION_LIST) {
        struct string_list *list = field;
        for (size_t i = 0; i < list->count; i++)
            free(list->items[i]);
        free(list->items);
        *list = (struct string_list){0};
    }
}

void value_share(struct config *to, const struct config *from, const struct option_spec *option)
{
    static const size_t sizes[] = {
        [OPTION_SWITCH] = sizeof(bool),       [OPTION_EITHER] = sizeof(bool),
        [OPTION_CHOICE] = sizeof(unsigned),   [OPTION_COUNT] = sizeof(unsigned),
        [OPTION_DURATION] = sizeof(uint64_t), [OPTION_SIZE] = sizeof(size_t),
        [OPTION_TEXT] = sizeof(char *),       [OPTION_LIST] = sizeof(struct string_list),
    };

    memcpy((char *)to + option->offset, (const char *)from + option->offset, sizes[option->type]);
}

static const char *format_word(const struct option_spec *option, unsigned index, char *text)
{
    struct span word = word_at(option->argument, index);
    (void)snprintf(text, UNITS_TEXT_SIZE, "%.*s", (int)word.size, word.data);
    return text;
}

const char *value_format(const struct config *config, const struct option_spec *option,
                         size_t index, char text[UNITS_TEXT_SIZE])
{
    const void *field = (const char *)config + option->offset;
    const struct string_list *list = field;

    if (option->type != OPTION_LIST && index > 0)
        return NULL;

    switch (option->type) {
    case OPTION_SWITCH:
        return *(const bool *)field ? "on" : "off";
    case OPTION_EITHER:
        return format_word(option, *(const bool *)field, text);
    case OPTION_CHOICE:
        return format_word(option, *(const unsigned *)field, text);
    case OPTION_COUNT:
        if (*(const unsigned *)field == 0 && offers_auto(option))
            return "auto";
        (void)snprintf(text, UNITS_TEXT_SIZE, "%u", *(const unsigned *)field);
        return text;
    case OPTION_DURATION:
        if (*(const uint64_t *)field == CONFIG_AUTO_NS)
            return "auto";
        return units_format_duration(*(const uint64_t *)field, text);
    case OPTION_SIZE:
        return units_format_size(*(const size_t *)field, text);
    case OPTION_TEXT:
        return *(char *const *)field;
    case OPTION_LIST:
        break;
    }
    return index < list->count ? list->items[index] : NULL;
}

bool value_equal(const struct config *one, const struct config *other,
                 const struct option_spec *option)
{
    char texts[2][UNITS_TEXT_SIZE];

    for (size_t i = 0;; i++) {
        const char *value = value_format(one, option, i, texts[0]);
        const char *other_value = value_format(other, option, i, texts[1]);

        if (value == NULL || other_value == NULL)
            return value == other_value;
        if (strcmp(value, other_value) != 0)
            return false;
    }
}
