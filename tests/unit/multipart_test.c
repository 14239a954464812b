#include "proto/multipart.h"

#include <stdio.h>

#include "tests/unit/span_check.h"

#define TYPE "multipart/form-data; boundary=b"
#define FIELD "Content-Disposition: form-data; name=\"a\""
#define TEN "0123456789"

static struct multipart reader;
static struct multipart_part part;

static void start_whole(struct span type, struct span body)
{
    multipart_start(&reader, type);
    multipart_feed(&reader, body, true);
}

static void expect_part(const char *name, const char *content)
{
    ck_assert_int_eq(multipart_next(&reader, &part), MULTIPART_PART);
    check_span(part.name, name);
    check_span(part.content, content);
}

START_TEST(fields_and_files_come_in_order)
{
    start_whole(SPAN("multipart/form-data; charset=x; Boundary=\"b; c\""),
                SPAN("--b; c\r\n" FIELD "\r\n\r\n1\r\n"
                     "--b; c\r\ncontent-type: text/plain\r\n"
                     "content-disposition: form-data; filename=\"x;y\"; name=f\r\n\r\n2\r\n"
                     "--b; c\r\n\r\n3\r\n"
                     "--b; c--\r\n"));
    expect_part("a", "1");
    check_span(part.filename, NULL);
    check_span(part.content_type, NULL);
    expect_part("f", "2");
    check_span(part.filename, "x;y");
    check_span(part.content_type, "text/plain");
    expect_part(NULL, "3");
    ck_assert_int_eq(multipart_next(&reader, &part), MULTIPART_END);
}
END_TEST

static const char *const contents[][2] = {
    {"--b\r\n" FIELD "\r\n\r\n\r\n--b--", ""},
    {"--b\r\n" FIELD "\r\n\r\n--b--", ""},
    {"--b\r\n" FIELD "\r\n\r\n\r\nx\r\n\r\n--b--", "\r\nx\r\n"},
    {"--b\r\n" FIELD "\r\n\r\nx--b\r\n--bb\r\n--b x\r\n--b--", "x--b\r\n--bb\r\n--b x"},
    {"--by\r\npreamble\r\n--b \t\r\n" FIELD "\r\n\r\nx\r\n--b--\r\nepilogue", "x"},
    {"--b\n" FIELD "\n\nx\r\n--b--\n", "x\r"},
};

START_TEST(content_is_exact)
{
    start_whole(SPAN(TYPE), span_of(contents[_i][0]));
    expect_part("a", contents[_i][1]);
    ck_assert_int_eq(multipart_next(&reader, &part), MULTIPART_END);
}
END_TEST

/* Joins the contents, each between < and >. Every piece is spoilt once the reader has done with it.
 */
static enum multipart_result read_in_pieces(struct span body, size_t piece_size, char *out)
{
    static char piece[4 * MULTIPART_HEAD_MAX];
    enum multipart_result result;

    multipart_start(&reader, SPAN(TYPE));
    do {
        size_t size = body.size < piece_size ? body.size : piece_size;

        memset(piece, '?', piece_size);
        multipart_feed(&reader, (struct span){memcpy(piece, body.data, size), size}, size == 0);
        body = span_after(body, size);
        while ((result = multipart_next(&reader, &part)) == MULTIPART_PART)
            out += sprintf(out, "%s%.*s%s", part.is_first ? "<" : "", (int)part.content.size,
                           part.content.data, part.is_last ? ">" : "");
    } while (result == MULTIPART_MORE);
    return result;
}

START_TEST(content_is_the_same_in_pieces_of_any_size)
{
    struct span body = span_of(contents[_i][0]);
    char expected[64];
    char out[64];

    sprintf(expected, "<%s>", contents[_i][1]);
    for (size_t size = 1; size <= body.size; size++) {
        ck_assert_int_eq(read_in_pieces(body, size, out), MULTIPART_END);
        ck_assert_str_eq(out, expected);
    }
}
END_TEST

START_TEST(a_head_has_one_limit_however_it_is_split)
{
    static const size_t piece_sizes[] = {1, 100, MULTIPART_HELD_MAX,
                                         (size_t)3 * MULTIPART_HEAD_MAX};
    static char body[3 * MULTIPART_HEAD_MAX];
    int value_size = MULTIPART_HEAD_MAX - (int)strlen("x:\r\n\r\n");
    char out[64];

    for (int excess = 0; excess <= 1; excess++) {
        sprintf(body, "--b\r\nx:%*s\r\n\r\n1\r\n--b%*s\r\nx:%*s\r\n\r\n2\r\n--b--", value_size, "",
                MULTIPART_PADDING_MAX, "", value_size + excess, "");
        ck_assert_int_eq(read_in_pieces(span_of(body), piece_sizes[_i], out),
                         excess ? MULTIPART_BAD : MULTIPART_END);
        ck_assert_str_eq(out, excess ? "<1>" : "<1><2>");
    }
}
END_TEST

START_TEST(a_form_may_be_empty)
{
    start_whole(SPAN(TYPE), SPAN("--b--\r\n"));
    ck_assert_int_eq(multipart_next(&reader, &part), MULTIPART_END);
}
END_TEST

START_TEST(a_body_cut_at_any_byte_is_refused)
{
    struct span body = SPAN("--b\r\n" FIELD "\r\n\r\nx\r\n--b--");

    while (body.size-- > 0) {
        start_whole(SPAN(TYPE), body);
        ck_assert_int_eq(multipart_next(&reader, &part), MULTIPART_BAD);
    }
}
END_TEST

static const char *const faults[][3] = {
    {"multipart/form-data", "--\r\n", "names no"},  {TYPE TEN TEN TEN TEN TEN TEN TEN, "", "70"},
    {TYPE, "--c\r\n\r\n--c--", "does not contain"}, {TYPE, "--b\r\n\r\nx", "closing"},
    {TYPE, "--b\r\nx\r\n\r\n--b--", "colon"},
};

START_TEST(faults_are_named)
{
    start_whole(span_of(faults[_i][0]), span_of(faults[_i][1]));
    ck_assert_int_eq(multipart_next(&reader, &part), MULTIPART_BAD);
    check_mentions(reader.error, faults[_i][2]);
}
END_TEST

START_TEST(names_lose_only_the_escapes_that_senders_add)
{
    char out[32];
    size_t size = multipart_unescape(out, SPAN("\\\"%22%0D%0a\\\\%41\\x\\"));

    check_span((struct span){out, size}, "\"\"\r\n\\%41\\x\\");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("multipart", &tests);

    tcase_add_test(tests, fields_and_files_come_in_order);
    tcase_add_loop_test(tests, content_is_exact, 0, COUNT(contents));
    tcase_add_loop_test(tests, content_is_the_same_in_pieces_of_any_size, 0, COUNT(contents));
    tcase_add_loop_test(tests, a_head_has_one_limit_however_it_is_split, 0, 4);
    tcase_add_test(tests, a_form_may_be_empty);
    tcase_add_test(tests, a_body_cut_at_any_byte_is_refused);
    tcase_add_loop_test(tests, faults_are_named, 0, COUNT(faults));
    tcase_add_test(tests, names_lose_only_the_escapes_that_senders_add);
    return suite;
}
