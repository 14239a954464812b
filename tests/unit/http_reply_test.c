#include <ctype.h>

#include "proto/http_reply.h"
#include "tests/unit/span_check.h"

static char out[128];

static void check_written(const char *end, size_t bound, const char *expected)
{
    check_span(span_between(out, end), expected);
    ck_assert_uint_le(strlen(expected), bound);
}

START_TEST(status_lines_fit_their_bound)
{
    check_written(http_put_status_line(out, 200), HTTP_STATUS_LINE_MAX, "HTTP/1.1 200 OK\r\n");
    check_written(http_put_status_line(out, 404), HTTP_STATUS_LINE_MAX,
                  "HTTP/1.1 404 Not Found\r\n");
    ck_assert_str_eq(http_status_text(299), "Unknown");
    ck_assert_str_eq(http_status_text(-1), "Unknown");
    for (int status = 100; status <= 999; status++)
        ck_assert_int_le(http_put_status_line(out, status) - out, HTTP_STATUS_LINE_MAX);
}
END_TEST

START_TEST(some_statuses_have_no_body)
{
    ck_assert(!http_status_has_body(100) && !http_status_has_body(204) &&
              !http_status_has_body(304));
    ck_assert(http_status_has_body(200) && http_status_has_body(503));
}
END_TEST

START_TEST(numbers_are_written_at_both_extremes)
{
    check_written(http_put_number(out, 0), HTTP_NUMBER_MAX, "0");
    check_written(http_put_number(out, 10), HTTP_NUMBER_MAX, "10");
    check_written(http_put_number(out, UINT64_MAX), HTTP_NUMBER_MAX, "18446744073709551615");
    check_written(http_put_chunk_size(out, 0), HTTP_CHUNK_SIZE_MAX, "0\r\n");
    check_written(http_put_chunk_size(out, 0x1f0), HTTP_CHUNK_SIZE_MAX, "1f0\r\n");
    check_written(http_put_chunk_size(out, UINT64_MAX), HTTP_CHUNK_SIZE_MAX,
                  "ffffffffffffffff\r\n");
}
END_TEST

START_TEST(dates_agree_with_strftime)
{
    for (time_t when = 0; when < 2000000000; when += 9999991) {
        char expected[HTTP_DATE_BYTES + 1];
        struct tm date;

        ck_assert_uint_eq(
            strftime(expected, sizeof(expected), "%a, %d %b %Y %T GMT", gmtime_r(&when, &date)),
            HTTP_DATE_BYTES);
        check_written(http_put_date(out, when), HTTP_DATE_BYTES, expected);
    }
}
END_TEST

static const struct {
    struct http_framing framing;
    const char *lines;
} framings[] = {
    {{.length = 0, .keep_alive = true, .minor_version = 1}, "Content-Length: 0\r\n"},
    {{.length = -1, .keep_alive = true, .minor_version = 1}, ""},
    {{.length = -1}, "Connection: close\r\n"},
    {{.chunked = true, .minor_version = 1}, "Transfer-Encoding: chunked\r\nConnection: close\r\n"},
    {{.length = INT64_MAX, .keep_alive = true},
     "Content-Length: 9223372036854775807\r\nConnection: keep-alive\r\n"},
};

START_TEST(framing_says_only_what_applies)
{
    check_written(http_put_framing(out, framings[_i].framing), HTTP_FRAMING_MAX,
                  framings[_i].lines);
}
END_TEST

START_TEST(a_field_name_is_a_token)
{
    ck_assert(!http_is_field_name(SPAN("")));
    for (int byte = 0; byte < 256; byte++) {
        char name[] = {'a', (char)byte};
        bool is_token = isgraph(byte) && strchr("\"(),/:;<=>?@[\\]{}", byte) == NULL;

        ck_assert_int_eq(http_is_field_name((struct span){name, sizeof(name)}), is_token);
    }
}
END_TEST

START_TEST(a_control_character_is_seen_at_any_place_in_a_value)
{
    char value[35];

    for (size_t place = 0; place < sizeof(value); place++) {
        for (int byte = 0; byte < 256; byte++) {
            memset(value, 'v', sizeof(value));
            value[place] = (char)byte;
            if (http_is_field_value((struct span){value, sizeof(value)}) !=
                (byte == '\t' || !iscntrl(byte)))
                ck_abort_msg("byte %d at %zu", byte, place);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("http_reply", &tests);

    tcase_add_test(tests, status_lines_fit_their_bound);
    tcase_add_test(tests, some_statuses_have_no_body);
    tcase_add_test(tests, numbers_are_written_at_both_extremes);
    tcase_add_test(tests, dates_agree_with_strftime);
    tcase_add_loop_test(tests, framing_says_only_what_applies, 0, COUNT(framings));
    tcase_add_test(tests, a_field_name_is_a_token);
    tcase_add_test(tests, a_control_character_is_seen_at_any_place_in_a_value);
    return suite;
}
