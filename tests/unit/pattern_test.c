#include "proto/pattern.h"

#include "tests/unit/suite.h"

static const char *const valid[] = {
    "/",
    "/*",
    "/a/",
    "/{id}",
    "/a/{user_id}/{x-1}/*",
    "/v1/things:batch",
    "/$metadata",
    "//",
    "/{id}.json",
    "/v{n}/{name}:run",
};

static const char *const other_dialects[] = {
    "/:id",     "/a/<id>",   "/<int:id>",    "/[id]",    "/(.+)",   "/{}",
    "/{id",     "/id}",      "/{id:[0-9]+}", "/{id...}", "/{*all}", "/${id}",
    "/{a}-{b}", "/files/**", "/*.png",       "/a*",      "/*all",   "/{ id }",
};

START_TEST(patterns_are_accepted)
{
    ck_assert_pstr_eq(pattern_flaw(span_of(valid[_i])), NULL);
}
END_TEST

START_TEST(other_dialects_are_refused)
{
    ck_assert_pstr_eq(
        pattern_flaw(span_of(other_dialects[_i])),
        "its pattern is in another dialect: write {name} for one segment, at most once "
        "in it, and a last /* for the rest");
}
END_TEST

START_TEST(a_name_comes_once)
{
    ck_assert_pstr_eq(pattern_flaw(SPAN("/{a}/x/{a}")), "its pattern has one name twice");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("pattern", &tests);

    tcase_add_loop_test(tests, patterns_are_accepted, 0, sizeof valid / sizeof *valid);
    tcase_add_loop_test(tests, other_dialects_are_refused, 0,
                        sizeof other_dialects / sizeof *other_dialects);
    tcase_add_test(tests, a_name_comes_once);
    return suite;
}
