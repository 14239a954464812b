/* Each file of tests is a program: it defines test_suite, and main.c runs what that returns. */
#ifndef TESTS_UNIT_SUITE_H
#define TESTS_UNIT_SUITE_H

#include <check.h>

Suite *test_suite(void);

/* A suite of one case, which `tests` is set to. */
static inline Suite *suite_with_case(const char *name, TCase **tests)
{
    Suite *suite = suite_create(name);

    *tests = tcase_create(name);
    suite_add_tcase(suite, *tests);
    return suite;
}

/* The same, from a list of tests that ends in NULL. */
static inline Suite *suite_of(const char *name, const TTest *const *list)
{
    TCase *tests;
    Suite *suite = suite_with_case(name, &tests);

    for (; *list != NULL; list++)
        tcase_add_test(tests, *list);
    return suite;
}

#define SUITE_OF(name, ...) suite_of(name, (const TTest *const[]){__VA_ARGS__, NULL})

#endif
