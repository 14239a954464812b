#include "proto/http_reply.h"
#include "tests/unit/http_feed.h"
#include "tests/unit/span_check.h"

#define TEN "0123456789"
#define FORTY TEN TEN TEN TEN

enum {
    MAX_BODY = 26,
    MAX_TRAILER = 41
};

/* Each input is decoded in place and only checked, whole and a byte at a time. */
static const struct {
    size_t step;
    bool in_place;
} ways[] = {{SIZE_MAX, true}, {1, true}, {SIZE_MAX, false}, {1, false}};

static char bytes[512];
static struct http_chunked chunked;
static struct http_chunked_io io;

static enum http_result decode(const char *text, int way)
{
    chunked = (struct http_chunked){0};
    io = (struct http_chunked_io){
        .input = span_between(bytes, span_put(bytes, span_of(text))),
        .output = ways[way].in_place ? bytes : NULL,
        .max_body_bytes = MAX_BODY,
        .max_trailer_bytes = MAX_TRAILER,
    };
    return feed_chunked(&chunked, &io, ways[way].step);
}

static const char *const good[][2] = {
    {"0\r\n\r\nGET", ""},
    {"1\r\na\r\n002\r\n\r\n\r\n000\r\n\r\nGET", "a\r\n"},
    {"A\r\n" TEN "\r\n10\r\n" TEN "abcdef\r\n0\r\n\r\nGET", TEN TEN "abcdef"},
    {"1;a=\"b c\";d\r\nx\r\n1 \t;e\r\ny\r\n0;f\r\n\r\nGET", "xy"},
    {"1;" TEN TEN TEN "\r\nx\r\n1;" TEN TEN TEN "\r\ny\r\n0\r\n\r\nGET", "xy"},
    {"1\r\nx\r\n0\r\nSum: 1\r\nEmpty:\r\n\r\nGET", "x"},
    {"0;" FORTY "\r\n" FORTY ":\r\n\r\nGET", ""},
};

START_TEST(good_bodies_decode_and_leave_what_follows)
{
    for (int way = 0; way < COUNT(ways); way++) {
        ck_assert_int_eq(decode(good[_i][0], way), HTTP_DONE);
        ck_assert_uint_eq(chunked.body_bytes, strlen(good[_i][1]));
        check_span(io.input, "GET");
        if (ways[way].in_place)
            check_span(span_between(bytes, io.output), good[_i][1]);
        else
            ck_assert_mem_eq(bytes, good[_i][0], strlen(good[_i][0]));
    }
}
END_TEST

static const struct {
    const char *text;
    int status;
    const char *cause;
} bad[] = {
    {"\r\n", 400, "hex"},
    {"-1\r\n", 400, "hex"},
    {" 1\r\n", 400, "hex"},
    {"0x1\r\n", 400, "hex"},
    {"1 \r\n", 400, "hex"},
    {"1 1\r\n", 400, "hex"},
    {"1\n", 400, "CRLF"},
    {"1\rx", 400, "CRLF"},
    {"1;a\n", 400, "CRLF"},
    {"1\r\nxy", 400, "CRLF"},
    {"1\r\nx\n", 400, "CRLF"},
    {"1\r\nx\r0", 400, "CRLF"},
    {"0\r\n\n", 400, "CRLF"},
    {"0\r\n\rx", 400, "CRLF"},
    {"0\r\nA: b\n", 400, "CRLF"},
    {"0\r\nA: b\rc", 400, "CRLF"},
    {"0\r\nGET / HTTP/1.1\r\n", 400, "trailer"},
    {"0\r\n: b\r\n", 400, "trailer"},
    {"0\r\nA: b\r\n c\r\n", 400, "trailer"},
    {"8000000000000000", 400, "overflows"},
    {"7fffffffffffffff\r\n", 413, "body"},
    {"1b\r\n", 413, "body"},
    {"1\r\nx\r\n1a\r\n", 413, "body"},
    {"1;" FORTY "x", 413, "extensions"},
    {"1;" FORTY "\r\nx\r\n1;" FORTY, 413, "extensions"},
    {"0000000000000000000000000000000000000000000", 413, "extensions"},
    {"0\r\n" FORTY ":x", 431, "trailers"},
};

START_TEST(bad_framing_is_refused_with_its_cause)
{
    for (int way = 0; way < COUNT(ways); way++) {
        ck_assert_int_eq(decode(bad[_i].text, way), HTTP_BAD);
        ck_assert_int_eq(chunked.error->status, bad[_i].status);
        check_mentions(chunked.error->cause, bad[_i].cause);
    }
}
END_TEST

START_TEST(an_unfinished_chunk_gives_what_it_has)
{
    ck_assert_int_eq(decode("5\r\nabc", 0), HTTP_MORE);
    check_span(span_between(bytes, io.output), "abc");
    ck_assert_uint_eq(io.input.size, 0);
    ck_assert_uint_eq(chunked.chunk_bytes, 2);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("http_chunked", &tests);

    tcase_add_loop_test(tests, good_bodies_decode_and_leave_what_follows, 0, COUNT(good));
    tcase_add_loop_test(tests, bad_framing_is_refused_with_its_cause, 0, COUNT(bad));
    tcase_add_test(tests, an_unfinished_chunk_gives_what_it_has);
    return suite;
}
