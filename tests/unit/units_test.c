#include <string.h>

#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/config/units.h"
#include "tests/unit/suite.h"

struct example {
    const char *text;
    uint64_t value;
};

static const struct example durations[] = {
    {"0", 0},
    {"2", 2 * NS_PER_S},
    {"250us", 250 * NS_PER_US},
    {"20 MS", 20 * NS_PER_MS},
    {"1.5s", 1500 * NS_PER_MS},
    {".1", 100 * NS_PER_MS},
    {"2m", 120 * NS_PER_S},
    {"0.25h", 900 * NS_PER_S},
    {"0.00000000000000000000000001", 1},
    {"9223372036854775807ns", INT64_MAX},
};

static const struct example sizes[] = {
    {"0", 0},       {"512B", 512},   {"64k", 65536},         {"64KB", 65536},
    {"1.5k", 1536}, {"1m", 1 << 20}, {"1 GiB", 1024U << 20},
};

static const char *const malformed[] = {
    "",
    ".",
    "-1",
    "+1",
    " 1",
    "1 ",
    "1x",
    "m",
    "1.2.3",
    "1,5",
    "1e3",
    "0x10",
    "nan",
    "1m1",
    "9223372036854775808",
    "99999999999999999999",
    "9999999999999999m",
};

START_TEST(reads_durations)
{
    uint64_t ns;
    ck_assert(units_parse_duration(span_of(durations[_i].text), &ns));
    ck_assert_uint_eq(ns, durations[_i].value);
}
END_TEST

START_TEST(reads_sizes)
{
    size_t bytes;
    ck_assert(units_parse_size(span_of(sizes[_i].text), &bytes));
    ck_assert_uint_eq(bytes, sizes[_i].value);
}
END_TEST

START_TEST(refuses_what_is_malformed_or_too_large)
{
    uint64_t ns;
    size_t bytes;
    ck_assert(!units_parse_duration(span_of(malformed[_i]), &ns));
    ck_assert(!units_parse_size(span_of(malformed[_i]), &bytes));
}
END_TEST

START_TEST(reads_exactly_the_bytes_it_is_given)
{
    uint64_t value;
    ck_assert(units_parse_duration((struct span){"12ms", 1}, &value));
    ck_assert_uint_eq(value, NS_PER_S);
    ck_assert(!units_parse_duration((struct span){"1s\0", 3}, &value));
    ck_assert(units_parse_count((struct span){"184467440737095516159", 20}, &value));
    ck_assert_uint_eq(value, UINT64_MAX);
    ck_assert(!units_parse_count((struct span){"18446744073709551616", 20}, &value));
}
END_TEST

START_TEST(reads_back_what_it_writes)
{
    char text[UNITS_TEXT_SIZE];
    uint64_t ns;
    size_t bytes;

    for (uint64_t value = (uint64_t)_i; value > 0 && value < INT32_MAX; value *= (uint64_t)_i) {
        units_format_duration(value * 60, text);
        ck_assert(units_parse_duration(span_of(text), &ns) && ns == value * 60);
        units_format_size((size_t)value, text);
        ck_assert(units_parse_size(span_of(text), &bytes) && bytes == value);
    }
}
END_TEST

START_TEST(writes_the_largest_unit_that_is_exact)
{
    char text[UNITS_TEXT_SIZE];
    ck_assert_str_eq(units_format_duration(0, text), "0");
    ck_assert_str_eq(units_format_duration(75 * NS_PER_S, text), "75s");
    ck_assert_str_eq(units_format_duration(600 * NS_PER_S, text), "10m");
    ck_assert_str_eq(units_format_size(1536, text), "1536");
    ck_assert_str_eq(units_format_size(64 << 20, text), "64M");
}
END_TEST

START_TEST(min_and_max_read_each_argument_once)
{
    uint64_t clock = 9;

    ck_assert_uint_eq(MIN(10, clock++), 9);
    ck_assert_uint_eq(MAX(MIN(clock++, 20), 5), 10);
    ck_assert_uint_eq(clock, 11);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("units", &tests);

    tcase_add_loop_test(tests, reads_durations, 0, ARRAY_SIZE(durations));
    tcase_add_loop_test(tests, reads_sizes, 0, ARRAY_SIZE(sizes));
    tcase_add_loop_test(tests, refuses_what_is_malformed_or_too_large, 0, ARRAY_SIZE(malformed));
    tcase_add_test(tests, reads_exactly_the_bytes_it_is_given);
    tcase_add_loop_test(tests, reads_back_what_it_writes, 2, 11);
    tcase_add_test(tests, writes_the_largest_unit_that_is_exact);
    tcase_add_test(tests, min_and_max_read_each_argument_once);
    return suite;
}
