/* Assertions on spans, for Check suites. */
#ifndef TESTS_UNIT_SPAN_CHECK_H
#define TESTS_UNIT_SPAN_CHECK_H

#include "proto/span.h"
#include "tests/unit/suite.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* An `expected` of NULL means that the span is absent. */
static inline void check_span(struct span span, const char *expected)
{
    if (expected == NULL)
        ck_assert_ptr_null(span.data);
    else
        ck_assert_msg(span.data != NULL && span_equals(span, span_of(expected)),
                      "\"%.*s\" is not \"%s\"", (int)span.size, span.data != NULL ? span.data : "",
                      expected);
}

static inline void check_mentions(const char *cause, const char *words)
{
    ck_assert_msg(cause != NULL && strstr(cause, words) != NULL, "\"%s\" does not say \"%s\"",
                  cause != NULL ? cause : "", words);
}

#endif
