#include "server/config/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "proto/ascii.h"
#include "server/base/clock.h"
#include "server/base/macros.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

struct unit {
    const char *name;
    uint64_t scale;
};

/* Largest first; a value is written in the first unit that divides it. */
static const struct unit duration_units[] = {
    {"h", 3600 * NS_PER_S},
    {"m", 60 * NS_PER_S},
    {"min", 60 * NS_PER_S},
    {"s", NS_PER_S},
    {"sec", NS_PER_S},
    {"", NS_PER_S},
    {"ms", NS_PER_MS},
    {"us", NS_PER_US},
    {"\xc2\xb5s", NS_PER_US},
    {"ns", 1},
    {NULL, 0},
};

static const struct unit size_units[] = {
    {"T", TIB},   {"TB", TIB},  {"TiB", TIB}, {"G", GIB},   {"GB", GIB},
    {"GiB", GIB}, {"M", MIB},   {"MB", MIB},  {"MiB", MIB}, {"k", KIB},
    {"kB", KIB},  {"KiB", KIB}, {"", 1},      {"B", 1},     {NULL, 0},
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && ascii_is_digit(*at))
        at++;
    return at;
}

bool units_parse_count(struct span text, uint64_t *count)
{
    uint64_t sum = 0;

    if (text.size == 0)
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (!ascii_is_digit(text.data[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, text.data[i] - '0', &sum))
            return false;
    *count = sum;
    return true;
}

/* The scale of the unit named between `at` and `end`, or 0. */
static uint64_t find_scale(const struct unit *unit, const char *at, const char *end)
{
    while (end - at > 1 && *at == ' ')
        at++;

    size_t size = (size_t)(end - at);
    while (unit->name != NULL &&
           (strlen(unit->name) != size || strncasecmp(unit->name, at, size) != 0))
        unit++;
    return unit->scale;
}

/* 0.DIGITS times `scale`, rounded up. Working from the last digit keeps every step in range. */
static uint64_t scale_fraction(const char *digits, const char *end, uint64_t scale)
{
    uint64_t part = 0;
    while (end > digits)
        part = (part + (uint64_t)(*--end - '0') * scale + 9) / 10;
    return part;
}

static bool parse_scaled(const struct unit *units, struct span text, uint64_t limit,
                         uint64_t *result)
{
    if (text.size == 0)
        return false;

    const char *end = text.data + text.size;
    const char *point = skip_digits(text.data, end);
    const char *fraction = point + (point < end && *point == '.');
    const char *suffix = skip_digits(fraction, end);
    uint64_t scale = find_scale(units, suffix, end);
    uint64_t value = 0;

    if (scale == 0 || (point == text.data && suffix == fraction))
        return false;
    if (point > text.data && !units_parse_count(span_between(text.data, point), &value))
        return false;
    if (__builtin_mul_overflow(value, scale, &value) ||
        __builtin_add_overflow(value, scale_fraction(fraction, suffix, scale), &value) ||
        value > limit)
        return false;
    *result = value;
    return true;
}

bool units_parse_duration(struct span text, uint64_t *ns)
{
    return parse_scaled(duration_units, text, INT64_MAX, ns);
}

bool units_parse_size(struct span text, size_t *bytes)
{
    uint64_t value;
    if (!parse_scaled(size_units, text, SIZE_MAX / 2, &value))
        return false;
    *bytes = (size_t)value;
    return true;
}

static const char *format_scaled(const struct unit *unit, uint64_t value, char *text)
{
    while (value % unit->scale != 0)
        unit++;
    (void)snprintf(text, UNITS_TEXT_SIZE, "%" PRIu64 "%s", value / unit->scale,
                   value == 0 ? "" : unit->name);
    return text;
}

const char *units_format_duration(uint64_t ns, char text[UNITS_TEXT_SIZE])
{
    return format_scaled(duration_units, ns, text);
}

const char *units_format_size(size_t bytes, char text[UNITS_TEXT_SIZE])
{
    return format_scaled(size_units, bytes, text);
}
