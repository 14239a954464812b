#include "server/json/json_tree.h"

#include <stdio.h>

#include "server/base/macros.h"
#include "tests/unit/suite.h"

static struct arena arena;
static struct buffer out;

static void release(void)
{
    arena_free(&arena);
    buffer_free(&out);
}

/* The tree as it is written back, or else the failure. */
static const char *reread(const char *text, unsigned flags)
{
    static char line[100];
    struct json_failure failure;
    const struct json_value *value = json_parse(&arena, span_of(text), flags, &failure);

    if (value == NULL) {
        snprintf(line, sizeof(line), "%u:%u %s", failure.line, failure.column, failure.cause);
        return line;
    }
    buffer_clear(&out);
    json_write(&out, value);
    buffer_append(&out, "", 1);
    return out.data;
}

static const struct {
    const char *text;
    unsigned flags;
    const char *result;
} documents[] = {
    {" {\"a\": [1.50, true, null], \"\": {}}\n", 0, "{\"a\":[1.50,true,null],\"\":{}}"},
    {"123456789012345678901234567890", 0, "123456789012345678901234567890"},
    {"\"\\u00e9\\n\\u0001\\/\xff\"", 0, "\"é\\n\\u0001/\xEF\xBF\xBD\""},
    {"{\"a\":1,\"b\":2,\"a\":3,\"a\":[4]}", 0, "{\"a\":[4],\"b\":2}"},
    {"\xEF\xBB\xBF/* it's */ {'a\"': 'b\\''} // end", JSON_LENIENT, "{\"a\\\"\":\"b'\"}"},
    {"/**/1", 0, "1:5 this is not valid JSON"},
    {"", 0, "1:1 this is not valid JSON"},
    {"{\n  \"é\": 1,\n  \"é\": x}", 0, "3:8 this is not valid JSON"},
    {"[1,", 0, "1:4 this is not valid JSON"},
    {"{} \"", 0, "1:4 this is not valid JSON"},
    {"{},", 0, "1:3 this is not valid JSON"},
};

START_TEST(a_document_is_read_or_refused)
{
    ck_assert_str_eq(reread(documents[_i].text, documents[_i].flags), documents[_i].result);
}
END_TEST

START_TEST(a_member_has_the_place_of_its_name)
{
    struct json_failure failure;
    const struct json_value *root = json_parse(&arena, SPAN("{ // one\r\n  \"a\":\n [7,  8]}"),
                                               JSON_LENIENT | JSON_PLACES, &failure);
    const struct json_value *list = json_member(root, SPAN("a")), *item = json_item(list, 1);

    ck_assert(list->line == 2 && list->column == 3);
    ck_assert(item->line == 3 && item->column == 7);
}
END_TEST

START_TEST(depth_has_a_limit)
{
    char text[2 * JSON_TREE_MAX_DEPTH + 3] = "";

    memset(text, '[', JSON_TREE_MAX_DEPTH + 1);
    memset(text + JSON_TREE_MAX_DEPTH + 1, ']', JSON_TREE_MAX_DEPTH);
    ck_assert_str_eq(reread(text + 1, 0), text + 1);
    ck_assert_str_eq(reread(text, 0), "1:129 the JSON nests too deeply");
}
END_TEST

START_TEST(a_tree_stays_within_its_budget)
{
    static char text[100000];
    struct budget budget = {.limit = sizeof(text)};
    struct arena small = {.budget = &budget};
    struct json_failure failure = {.cause = ""};

    memset(text, '\\', sizeof(text));
    text[0] = text[sizeof(text) - 1] = '"';
    ck_assert_ptr_null(json_parse(&small, (struct span){text, sizeof(text)}, 0, &failure));
    ck_assert_ptr_null(failure.cause);
    arena_free(&small);
}
END_TEST

START_TEST(numbers_compare_exactly)
{
    static const char *const rising[] = {
        "-1e3", "-2.5", "0", "1e-400", "0.1", "9007199254740992", "9007199254740993", "1e400"};

    for (size_t i = 0; i < ARRAY_SIZE(rising); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(rising); j++) {
            int order = json_compare_numbers(span_of(rising[i]), span_of(rising[j]));
            ck_assert_int_eq((order > 0) - (order < 0), (i > j) - (i < j));
        }
    }
    ck_assert_int_eq(json_compare_numbers(SPAN("100"), SPAN("0.10e3")), 0);
    ck_assert_int_eq(json_compare_numbers(SPAN("-0"), SPAN("0.0")), 0);
}
END_TEST

START_TEST(numbers_convert)
{
    struct json_value value = {.type = JSON_IS_NUMBER, .text = SPAN("-012.50e-1")};
    int64_t units;
    double number;
    int scale;

    ck_assert(json_to_double(&value, &number) && number == -1.25);
    ck_assert(json_to_fixed(value.text, &units, &scale) && units == -1250 && scale == 3);
    ck_assert(!json_to_fixed(SPAN("1e18"), &units, &scale));
    ck_assert(!json_to_integer(&value, &units));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("json_tree", &tests);

    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, a_document_is_read_or_refused, 0, ARRAY_SIZE(documents));
    tcase_add_test(tests, a_member_has_the_place_of_its_name);
    tcase_add_test(tests, depth_has_a_limit);
    tcase_add_test(tests, a_tree_stays_within_its_budget);
    tcase_add_test(tests, numbers_compare_exactly);
    tcase_add_test(tests, numbers_convert);
    return suite;
}
