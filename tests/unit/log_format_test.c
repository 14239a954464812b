/* What a line of the log looks like. */
#include <limits.h>
#include <yajl/yajl_parse.h>

#include "tests/unit/log_fixture.h"

#define TEXT(name, literal)                   \
    {                                         \
        name, literal, sizeof(literal) - 1, 0 \
    }

static const log_field_t fields[] = {
    TEXT("path", "/a"),    TEXT("agent", "x \"y\"\\"),  TEXT("empty", ""),
    TEXT("a=b", "\0\xff"), {"low", NULL, 0, LLONG_MIN}, {"zero", NULL, 0, 0},
};

static void assert_one_json_line(const char *line)
{
    size_t size = strlen(line);
    ck_assert(size <= TPOOL_LOG_LINE_MAX && strchr(line, '\n') == line + size - 1);

    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    ck_assert_msg(yajl_parse(parser, (const unsigned char *)line, size) == yajl_status_ok &&
                      yajl_complete_parse(parser) == yajl_status_ok,
                  "not JSON: %.200s", line);
    yajl_free(parser);
}

START_TEST(line_has_utc_time_process_level_and_message)
{
    struct tm parts = {0};
    char expected[64];
    setenv("TZ", "EAST-9", 1);
    open_on_pipe(0);
    time_t before = time(NULL);
    ASSERT_OK(lprintf(the_log, WARN, "%d %s\n", 3, "left"));

    const char *rest = strptime(read_text(reader), "%Y-%m-%dT%H:%M:%S.", &parts);
    ck_assert(rest != NULL && strspn(rest, "0123456789") == 3);
    ck_assert(timegm(&parts) >= before && timegm(&parts) <= time(NULL) + 1);
    (void)snprintf(expected, sizeof(expected), "Z [%d] WARN 3 left\n", (int)getpid());
    ck_assert_str_eq(rest + 3, expected);
    log_close(the_log);
}
END_TEST

START_TEST(lines_below_the_level_are_skipped)
{
    open_on_pipe(0);
    ASSERT_OK(lprintf(the_log, TPOOL_LOG_DEBUG, "hidden"));
    ASSERT_OK(log_set_level(the_log, ERROR));
    ck_assert(!log_enabled(the_log, WARN) && log_enabled(the_log, FATAL));
    ASSERT_OK(log_record(the_log, WARN, "hidden", NULL, 0));
    ASSERT_OK(log_set_level(the_log, TPOOL_LOG_DEBUG));
    ASSERT_OK(lprintf(the_log, TPOOL_LOG_DEBUG, "shown"));
    ck_assert_str_eq(after(read_text(reader), "] "), "DEBUG shown\n");
    log_close(the_log);
}
END_TEST

START_TEST(arguments_cannot_forge_a_line_or_drive_a_terminal)
{
    static const char *const cases[][2] = {
        {"a\r\nb\tc", "a\\r\\nb\\tc\n"},
        {"\x1b[2J\x7f", "\\x1b[2J\\x7f\n"},
        {"\"é€😀\\", "\"é€😀\\\n"},
        {"\xc2\x9b\xe2\x80\xa8", "\\u009b\\u2028\n"},
        {"\x80\xc0\xaf", "\\x80\\xc0\\xaf\n"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80\n"},
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80\n"},
        {"\xe2(\xe2\x82", "\\xe2(\\xe2\\x82\n"},
    };
    open_on_pipe(0);
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        ASSERT_OK(lprintf(the_log, INFO, "%s", cases[i][0]));
        ck_assert_str_eq(after(read_text(reader), "INFO "), cases[i][1]);
    }
    log_close(the_log);
}
END_TEST

START_TEST(fields_as_text)
{
    open_on_pipe(0);
    ASSERT_OK(log_record(the_log, INFO, "got", fields, 6));
    ck_assert_str_eq(after(read_text(reader), "INFO "),
                     "got path=/a agent=\"x \\\"y\\\"\\\\\" empty=\"\" \"a=b\"=\"\\x00\\xff\" "
                     "low=-9223372036854775808 zero=0\n");
    log_close(the_log);
}
END_TEST

START_TEST(fields_as_json)
{
    open_on_pipe(TPOOL_LOG_JSON);
    ASSERT_OK(log_record(the_log, ERROR, "got", fields, 6));
    const char *line = read_text(reader);
    assert_one_json_line(line);
    ck_assert_str_eq(
        after(after(line, "Z\",\"level\":\"error\",\"pid\":"), ","),
        "\"message\":\"got\",\"path\":\"/a\",\"agent\":\"x \\\"y\\\"\\\\\",\"empty\":\"\","
        "\"a=b\":\"\\u0000\\ufffd\",\"low\":-9223372036854775808,\"zero\":0}\n");
    log_close(the_log);
}
END_TEST

START_TEST(long_texts_are_cut_and_later_fields_survive)
{
    static char text[10000];
    memset(text, 'x', sizeof(text) - 1);
    const log_field_t wide[] = {{"path", text, sizeof(text) - 1, 0}, {"status", NULL, 0, 414}};

    open_on_pipe(0);
    ASSERT_OK(lprintf(the_log, INFO, "%s", text));
    ck_assert_str_eq(after(read_text(reader), "x."), "..\n");
    ASSERT_OK(log_record(the_log, INFO, "got", wide, 2));
    ck_assert_str_eq(after(read_text(reader), "x."), "..\" status=414\n");
    log_close(the_log);
}
END_TEST

START_TEST(any_bytes_in_any_number_of_fields_make_one_json_line)
{
    static char noise[5000];
    static log_field_t many[600];
    unsigned random = 1;
    for (size_t i = 0; i < sizeof(noise); i++)
        noise[i] = (char)rand_r(&random);

    open_on_pipe(TPOOL_LOG_JSON);
    for (size_t total = 1; total < 600; total += 1 + total / 8) {
        for (size_t i = 0; i < total; i++) {
            size_t size = (size_t)rand_r(&random) % sizeof(noise);
            many[i] = (log_field_t){"field", noise + sizeof(noise) - size, size, 0};
        }
        ASSERT_OK(log_record(the_log, INFO, "noise", many, total));
        assert_one_json_line(read_text(reader));
    }
    log_close(the_log);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    ASSERT_RETURNS(log_open(NULL, 0x100), NULL, EINVAL);
    open_on_pipe(0);
    ASSERT_FAILS(lprintf(NULL, INFO, "x"), EINVAL);
    ASSERT_FAILS(lprintf(the_log, FATAL + 1, "x"), EINVAL);
    ASSERT_FAILS(lprintf(the_log, INFO, "%ls", L"\u20ac"), EILSEQ);
    ASSERT_FAILS(log_record(the_log, INFO, NULL, NULL, 0), EINVAL);
    ASSERT_FAILS(log_record(the_log, INFO, "x", &(log_field_t){0}, 1), EINVAL);
    ASSERT_FAILS(log_set_level(the_log, -1), EINVAL);
    ASSERT_FAILS(log_reopen(NULL), EINVAL);
    ASSERT_FAILS(log_descriptor(NULL), EINVAL);
    ASSERT_FAILS(log_start_writer(NULL), EINVAL);
    ASSERT_FAILS(log_flush(NULL), EINVAL);
    log_close(NULL);
    log_close(the_log);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF(
        "log: format", line_has_utc_time_process_level_and_message,
        lines_below_the_level_are_skipped, arguments_cannot_forge_a_line_or_drive_a_terminal,
        fields_as_text, fields_as_json, long_texts_are_cut_and_later_fields_survive,
        any_bytes_in_any_number_of_fields_make_one_json_line, bad_arguments_are_refused);
}
