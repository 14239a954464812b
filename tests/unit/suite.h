/* Each file of tests is a program: it defines test_suite, and main.c runs what that returns. */
#ifndef TESTS_UNIT_SUITE_H
#define TESTS_UNIT_SUITE_H

#include <check.h>

Suite *test_suite(void);

#endif
