#include "proto/http_conditional.h"
#include "tests/unit/span_check.h"

#define MODIFIED 784111777
#define NOW 1800000000
#define THEN "Sun, 06 Nov 1994 08:49:37 GMT"
#define EARLIER "Sun, 06 Nov 1994 08:49:36 GMT"
#define LATER "Sun, 06 Nov 1994 08:49:38 GMT"

static const struct http_resource file = {SPAN_INIT("\"a,b\""), MODIFIED, 100, true};

static const struct {
    const char *method;
    const char *fields;
    int status;
} conditions[] = {
    {"GET", "", 200},
    {"GET", "If-Match: \"x\", \"a,b\"", 200},
    {"GET", "If-Match: \"x\"\r\nif-match: \"a,b\"", 200},
    {"GET", "If-Match: *", 200},
    {"GET", "If-Match: ", 200},
    {"GET", "If-Match: \"a\"", 412},
    {"GET", "If-Match: \"*\"", 412},
    {"GET", "If-Match: W/\"a,b\"", 412},
    {"GET", "If-Match: \"x\"\r\nIf-None-Match: \"a,b\"", 412},
    {"GET", "If-Match: *\r\nIf-Unmodified-Since: " EARLIER, 200},
    {"GET", "If-Unmodified-Since: " EARLIER, 412},
    {"GET", "If-Unmodified-Since: " THEN, 200},
    {"GET", "If-Unmodified-Since: yesterday", 200},
    {"GET", "If-None-Match: W/\"a,b\"", 304},
    {"HEAD", "If-None-Match: *", 304},
    {"PUT", "If-None-Match: *", 412},
    {"OPTIONS", "If-None-Match: *", 200},
    {"GET", "If-None-Match: \"x\"\r\nIf-Modified-Since: " LATER, 200},
    {"GET", "If-Modified-Since: " THEN, 304},
    {"GET", "If-Modified-Since: " EARLIER, 200},
    {"GET", "If-Modified-Since: " THEN "\r\nIf-Modified-Since: " THEN, 200},
    {"PUT", "If-Modified-Since: " THEN, 200},
    {"GET", "Range: bytes=0-1\r\nIf-None-Match: *", 304},
    {"GET", "Range: bytes=0-1\r\nIf-Range: \"a,b\"", 206},
    {"GET", "Range: bytes=0-1\r\nIf-Range: W/\"a,b\"", 200},
    {"GET", "Range: bytes=0-1\r\nIf-Range: *", 200},
    {"GET", "Range: bytes=0-1\r\nIf-Range: " THEN, 206},
    {"GET", "Range: bytes=0-1\r\nIf-Range: " LATER, 200},
    {"GET", "Range: bytes=500-\r\nIf-Range: \"x\"", 200},
    {"HEAD", "Range: bytes=0-1", 200},
};

static const struct {
    const char *fields;
    int status;
    const char *content_range;
} ranges[] = {
    {"Range: bytes=10-19", 206, "bytes 10-19/100"},
    {"Range: BYTES = 0 - ", 206, "bytes 0-99/100"},
    {"Range: bytes=-5", 206, "bytes 95-99/100"},
    {"Range: bytes=-500", 206, "bytes 0-99/100"},
    {"Range: bytes=99-99999999999999999999999", 206, "bytes 99-99/100"},
    {"Range: bytes=200-, ,5-5", 206, "bytes 5-5/100"},
    {"Range: bytes=100-", 416, "bytes */100"},
    {"Range: bytes=99999999999999999999999-", 416, "bytes */100"},
    {"Range: bytes=-0,9-5", 416, "bytes */100"},
    {"Range: bytes=0-1,5-6", 200, "bytes 0-99/100"},
    {"Range: bytes=0-1,x", 200, "bytes 0-99/100"},
    {"Range: bytes=-", 200, "bytes 0-99/100"},
    {"Range: bytes=", 200, "bytes 0-99/100"},
    {"Range: lines=1-2", 200, "bytes 0-99/100"},
};

static const char *const dates[] = {THEN, "Sunday, 06-Nov-94 08:49:37 GMT",
                                    "Sun Nov  6 08:49:37 1994", "sun nov 06 08:49:37 1994"};
static const char *const not_dates[] = {"",
                                        "Sun, 31 Nov 1994 08:49:37 GMT",
                                        "Sun, 06 Nov 1994 24:49:37 GMT",
                                        "Sun, 06 Nob 1994 08:49:37 GMT",
                                        "Sun, dd Nov 1994 08:49:37 GMT",
                                        "Sun, 06 Nov 1994 08:49:37 CET"};

static int status_for(struct http_resource resource, const char *fields, time_t now)
{
    return http_select(&resource, SPAN("GET"), span_of(fields), now).status;
}

START_TEST(conditions_are_judged_in_order)
{
    struct http_selection selection =
        http_select(&file, span_of(conditions[_i].method), span_of(conditions[_i].fields), NOW);
    ck_assert_int_eq(selection.status, conditions[_i].status);
}
END_TEST

START_TEST(a_range_selects_its_bytes)
{
    struct http_selection selection =
        http_select(&file, SPAN("GET"), span_of(ranges[_i].fields), NOW);
    char text[HTTP_CONTENT_RANGE_MAX];

    ck_assert_int_eq(selection.status, ranges[_i].status);
    check_span(span_between(text, http_put_content_range(text, selection, file.size)),
               ranges[_i].content_range);
}
END_TEST

START_TEST(what_a_resource_lacks_cannot_match)
{
    struct http_resource bare = {.size = 100};
    struct http_resource empty = {.serves_ranges = true};
    struct http_resource weak = {.etag = SPAN("W/\"a\"")};

    ck_assert_int_eq(status_for(bare, "If-Match: \"\"", NOW), 412);
    ck_assert_int_eq(status_for(bare, "If-Modified-Since: " THEN, NOW), 200);
    ck_assert_int_eq(status_for(bare, "Range: bytes=0-1", NOW), 200);
    ck_assert_int_eq(status_for(empty, "Range: bytes=-1", NOW), 200);
    ck_assert_int_eq(status_for(weak, "If-Match: \"a\"", NOW), 412);
    ck_assert_int_eq(status_for(weak, "If-None-Match: a", NOW), 304);
    ck_assert_int_eq(status_for(file, "Range: bytes=0-1\r\nIf-Range: " THEN, MODIFIED), 200);
}
END_TEST

START_TEST(each_form_of_date_is_read)
{
    time_t when = 0;

    ck_assert(http_date_parse(span_of(dates[_i]), NOW, &when));
    ck_assert_int_eq(when, MODIFIED);
}
END_TEST

START_TEST(a_date_that_cannot_be_is_refused)
{
    time_t when;
    ck_assert(!http_date_parse(span_of(not_dates[_i]), NOW, &when));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("http_conditional", &tests);

    tcase_add_loop_test(tests, conditions_are_judged_in_order, 0, COUNT(conditions));
    tcase_add_loop_test(tests, a_range_selects_its_bytes, 0, COUNT(ranges));
    tcase_add_test(tests, what_a_resource_lacks_cannot_match);
    tcase_add_loop_test(tests, each_form_of_date_is_read, 0, COUNT(dates));
    tcase_add_loop_test(tests, a_date_that_cannot_be_is_refused, 0, COUNT(not_dates));
    return suite;
}
