/* The input is NAME=VALUE. A value is refused with a reason, or is shown as text that reads back
 * as the same setting. */
#include <netdb.h>
#include <stdlib.h>

#include "server/config/value.h"
#include "tests/fuzz/fuzz.h"

int __real_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found);
int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found);

/* Made-up host names must not reach a name server. */
int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found)
{
    struct addrinfo numeric = *hints;

    numeric.ai_flags |= AI_NUMERICHOST | AI_NUMERICSERV;
    return __real_getaddrinfo(host, port, &numeric, found);
}

static void check_reads_back(const struct config *config, const struct option_spec *option)
{
    struct config again = {0};
    struct error error;
    char text[UNITS_TEXT_SIZE];
    char text_again[UNITS_TEXT_SIZE];
    const char *shown;

    for (size_t i = 0; (shown = value_format(config, option, i, text)) != NULL; i++) {
        assert(value_parse(&again, option, shown, &error) == 0);
        assert(strcmp(value_format(&again, option, i, text_again), shown) == 0);
    }
    value_clear(&again, option);
}

static void check_option(const struct option_spec *option, const char *value)
{
    struct config config = {0};
    struct error error = {""};

    if (value_parse(&config, option, value, &error) != 0)
        assert(error.text[0] != '\0');
    else if (strcasecmp(value, "auto") != 0) /* only config_load turns that into a number */
        check_reads_back(&config, option);
    value_clear(&config, option);
}

/* Endpoints give these parsers bytes from a URL, with no terminator. */
static void check_units(struct span value)
{
    char text[UNITS_TEXT_SIZE];
    uint64_t ns[2];
    size_t bytes[2];

    if (units_parse_duration(value, &ns[0])) {
        units_format_duration(ns[0], text);
        assert(units_parse_duration(span_of(text), &ns[1]) && ns[0] == ns[1]);
        assert(ns[0] <= INT64_MAX);
    }
    if (units_parse_size(value, &bytes[0])) {
        units_format_size(bytes[0], text);
        assert(units_parse_size(span_of(text), &bytes[1]) && bytes[0] == bytes[1]);
    }
}

void fuzz_one(struct span input)
{
    struct span value = input;
    struct span name = span_cut(&value, '=');

    if (value.data == NULL)
        return;

    char *name_text = strndup(name.data, name.size);
    char *value_text = strndup(value.data, value.size);
    assert(name_text != NULL && value_text != NULL);

    const struct option_spec *option = options_find(name_text);
    if (option == NULL)
        option = options_suggest(name_text);
    check_option(option != NULL ? option : &options[fuzz_draw(options_count)], value_text);
    check_units(value);
    free(name_text);
    free(value_text);
}
