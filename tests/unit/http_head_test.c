#include <stdlib.h>

#include "proto/http_reply.h"
#include "tests/unit/http_feed.h"
#include "tests/unit/span_check.h"

#define GET "GET / HTTP/1.1\r\nHost: a\r\n"
#define OLD_GET "GET / HTTP/1.0\r\n"
#define END "\r\n"

/* Parses the input whole and a byte at a time, which must agree. */
static struct http_head parse_within(struct span input, size_t limit, enum http_result expected)
{
    struct http_head whole = {0};
    struct http_head bytewise = {0};

    ck_assert_int_eq(feed_head(&whole, input, SIZE_MAX, limit), expected);
    ck_assert_int_eq(feed_head(&bytewise, input, 1, limit), expected);
    ck_assert(heads_equal(&whole, &bytewise));
    return whole;
}

static struct http_head parse(const char *text)
{
    return parse_within(span_of(text), SIZE_MAX, HTTP_DONE);
}

static const struct {
    const char *text, *method, *path, *query, *host;
} served[] = {
    {GET END, "GET", "/", "", "a"},
    {"M-SEARCH! /x/y?a=1?b HTTP/1.1\r\nhOsT: \t a.b:80 \r\n\r\n", "M-SEARCH!", "/x/y", "a=1?b",
     "a.b:80"},
    {"GET /? HTTP/1.1\nHost:[::1]:8\n\n", "GET", "/", "", "[::1]:8"},
    {"\r\n\n\r\n" GET END, "GET", "/", "", "a"},
    {"GET /caf\xc3\xa9?\xe2\x82\xac HTTP/1.0\r\n\r\n", "GET", "/caf\xc3\xa9", "\xe2\x82\xac", ""},
    {"OPTIONS * HTTP/1.1\r\nHost:\r\n\r\n", "OPTIONS", "*", "", ""},
    {"GET http://b:1/p/q?r HTTP/1.1\r\nHost: a\r\n\r\n", "GET", "/p/q", "r", "b:1"},
    {"GET HTTPS://b HTTP/1.1\r\nHost: a\r\n\r\n", "GET", "/", "", "b"},
    {"GET http://b?r/s HTTP/1.1\r\nHost: a\r\n\r\n", "GET", "/", "r/s", "b"},
    {"PROXY / HTTP/1.9\r\nHost: a\r\nHosts: \xff\t\r\nHose: :\r\n\r\n", "PROXY", "/", "", "a"},
};

START_TEST(good_heads_are_served)
{
    const char *text = served[_i].text;
    struct http_head head = parse(text);

    ck_assert_uint_eq(head.size, strlen(text));
    ck_assert_uint_eq(head.start, strspn(text, "\r\n"));
    check_span(http_span(text, head.method), served[_i].method);
    check_span(http_span(text, head.path), served[_i].path);
    check_span(http_span(text, head.query), served[_i].query);
    check_span(http_span(text, head.host), served[_i].host);
}
END_TEST

static const struct {
    struct span text;
    int status;
    const char *cause;
} refused[] = {
    {SPAN_INIT("\x16"), 400, "TLS"},
    {SPAN_INIT("\r\n\r\n\0"), 400, "PROXY"},
    {SPAN_INIT("PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\n"), 400, "PROXY"},
    {SPAN_INIT("GET /\x16"), 400, "control"},
    {SPAN_INIT(GET "A: 0123456789\x7f"
                   "0123456789abcdef"),
     400, "control"},
    {SPAN_INIT(GET "A: b\0"), 400, "NUL"},
    {SPAN_INIT(GET "A: b\rc"), 400, "CR"},
    {SPAN_INIT("GET\r\n"), 400, "method"},
    {SPAN_INIT(" GET / HTTP/1.1\r\n"), 400, "method"},
    {SPAN_INIT("G(T / HTTP/1.1\r\n"), 400, "method"},
    {SPAN_INIT("GET /\r\n"), 400, "no HTTP version"},
    {SPAN_INIT("GET  / HTTP/1.1\r\n"), 400, "no target"},
    {SPAN_INIT("GET /a b HTTP/1.1\r\n"), 400, "one space"},
    {SPAN_INIT("GET / HTTP/1.1 \r\n"), 400, "version"},
    {SPAN_INIT("GET / http/1.1\r\n"), 400, "version"},
    {SPAN_INIT("GET / HTTP/1.x\r\n"), 400, "version"},
    {SPAN_INIT("GET /\tHTTP/1.1\r\n"), 400, "tab"},
    {SPAN_INIT("GET /?a#b HTTP/1.1\r\n"), 400, "#"},
    {SPAN_INIT("GET * HTTP/1.1\r\n"), 400, "OPTIONS"},
    {SPAN_INIT("GET ?a HTTP/1.1\r\n"), 400, "neither"},
    {SPAN_INIT("GET ftp://a/ HTTP/1.1\r\n"), 400, "neither"},
    {SPAN_INIT("GET http:///a HTTP/1.1\r\n"), 400, "host"},
    {SPAN_INIT("GET http://user@a/ HTTP/1.1\r\n"), 400, "host"},
    {SPAN_INIT("CONNECT a:443 HTTP/1.1\r\n"), 501, "CONNECT"},
    {SPAN_INIT("PRI * HTTP/2.0\r\n"), 505, "HTTP/1.1"},
    {SPAN_INIT("GET / HTTP/0.9\r\n"), 505, "HTTP/1.1"},
    {SPAN_INIT("GET / HTTP/1.1\r\n\r\n"), 400, "Host is missing"},
    {SPAN_INIT("GET http://a/ HTTP/1.1\r\n\r\n"), 400, "Host is missing"},
    {SPAN_INIT(GET "host: a\r\n"), 400, "Host is repeated"},
    {SPAN_INIT(OLD_GET "Host: a b\r\n"), 400, "Host is not"},
    {SPAN_INIT(GET "A : b\r\n"), 400, "space before"},
    {SPAN_INIT(GET ": b\r\n"), 400, "empty"},
    {SPAN_INIT(GET "A: b\r\n\tc\r\n"), 400, "folded"},
    {SPAN_INIT(GET "A\r\n"), 400, "no colon"},
    {SPAN_INIT(GET "A\xc3\xa9: b\r\n"), 400, "not allowed"},
    {SPAN_INIT(GET "Content-Length:\r\n"), 400, "digits"},
    {SPAN_INIT(GET "Content-Length: +1\r\n"), 400, "digits"},
    {SPAN_INIT(GET "Content-Length: 1, 1\r\n"), 400, "digits"},
    {SPAN_INIT(GET "Content-Length: 9223372036854775808\r\n"), 400, "overflows"},
    {SPAN_INIT(GET "Content-Length: 0\r\nContent-Length: 1\r\n"), 400, "another value"},
    {SPAN_INIT(GET "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n" END), 400, "both"},
    {SPAN_INIT(GET "Transfer-Encoding: gzip\r\nContent-Length: 1\r\n" END), 400, "both"},
    {SPAN_INIT(GET "Transfer-Encoding: chunked, gzip\r\n"), 400, "not the last"},
    {SPAN_INIT(GET "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n"), 400, "last"},
    {SPAN_INIT(GET "Transfer-Encoding: ,\r\n"), 400, "empty"},
    {SPAN_INIT(OLD_GET "Transfer-Encoding: chunked\r\n" END), 400, "HTTP/1.0"},
    {SPAN_INIT(GET "Transfer-Encoding: gzip, chunked\r\n" END), 501, "coding"},
    {SPAN_INIT(GET "Transfer-Encoding: xchunked\r\n" END), 501, "coding"},
    {SPAN_INIT(GET "Expect: 100-continue, more\r\n"), 417, "expectation"},
};

START_TEST(bad_heads_are_refused_with_their_cause)
{
    struct http_head head = parse_within(refused[_i].text, SIZE_MAX, HTTP_BAD);

    ck_assert_int_eq(head.error->status, refused[_i].status);
    check_mentions(head.error->cause, refused[_i].cause);
}
END_TEST

START_TEST(the_body_is_framed)
{
    ck_assert_uint_eq(parse(GET END).content_length, 0);
    ck_assert_uint_eq(parse(GET "Content-Length: 07\r\ncontent-length:7 \r\n" END).content_length,
                      7);
    ck_assert_uint_eq(parse(GET "Content-Length: 9223372036854775807\r\n" END).content_length,
                      INT64_MAX);
    ck_assert(!parse(GET END).chunked);
    ck_assert(parse(GET "TRANSFER-ENCODING: , Chunked\r\n" END).chunked);
    ck_assert_uint_eq(parse(GET END "\x16 whatever follows").size, strlen(GET END));
}
END_TEST

START_TEST(the_version_sets_what_a_connection_does)
{
    ck_assert(parse(GET END).keep_alive);
    ck_assert(parse(GET "Connection: closed\r\n" END).keep_alive);
    ck_assert(!parse(GET "Connection: TE, Close\r\nConnection: keep-alive\r\n" END).keep_alive);
    ck_assert(!parse(OLD_GET END).keep_alive);
    ck_assert(parse(OLD_GET "Connection: Keep-Alive\r\n" END).keep_alive);
    ck_assert(parse(GET "Expect: 100-Continue\r\n" END).expects_continue);
    ck_assert(!parse(OLD_GET "Expect: 100-continue\r\n" END).expects_continue);
}
END_TEST

START_TEST(head_is_known_even_when_refused)
{
    ck_assert(parse_within(SPAN("HEAD / HTTP/1.1\r\n\r\n"), SIZE_MAX, HTTP_BAD).is_head);
    ck_assert(!parse("head / HTTP/1.0\r\n\r\n").is_head);
}
END_TEST

START_TEST(the_limit_is_exact)
{
    struct span text = SPAN(GET END);
    size_t line = strlen("GET / HTTP/1.1\r\n");

    parse_within(text, text.size, HTTP_DONE);
    ck_assert_int_eq(parse_within(text, text.size - 1, HTTP_BAD).error->status, 431);
    ck_assert_int_eq(parse_within(text, line, HTTP_BAD).error->status, 431);
    ck_assert_int_eq(parse_within(text, line - 1, HTTP_BAD).error->status, 414);
    parse_within(SPAN("\n\n\n\n"), 5, HTTP_MORE);
    parse_within(SPAN("\n\n\n\n"), 4, HTTP_BAD);
}
END_TEST

/* Starting afresh at each byte would take hours. */
START_TEST(a_huge_line_sent_a_byte_at_a_time_takes_linear_time)
{
    size_t size = 2 << 20;
    char *text = malloc(size);

    ck_assert_ptr_nonnull(text);
    memset(text, 'x', size);
    span_put(text, SPAN(GET "A: "));
    span_put(text + size - 4, SPAN(END END));
    ck_assert_uint_eq(parse_within((struct span){text, size}, size, HTTP_DONE).size, size);
    free(text);
}
END_TEST

START_TEST(fields_keep_their_case_order_and_repeats)
{
    const char *text = GET "x-A: 1 \nX-AB:\r\nX-a:\t2: 3\r\n" END "X-Body: 4\r\n";
    struct http_head head = parse(text);
    struct span lines = http_head_fields(&head, text);
    struct http_field field;
    struct span value;

    ck_assert(http_field_next(&lines, &field) && http_field_next(&lines, &field));
    check_span(field.name, "x-A");
    check_span(field.value, "1");
    ck_assert(http_field_find(&lines, SPAN("x-a"), &value));
    check_span(value, "2: 3");
    ck_assert(!http_field_next(&lines, &field));
    check_span(http_field_first(http_head_fields(&head, text), SPAN("X-A")), "1");
    check_span(http_field_first(http_head_fields(&head, text), SPAN("x-ab")), "");
    check_span(http_field_first(http_head_fields(&head, text), SPAN("X-Body")), NULL);
    check_span(http_field_first(http_head_fields(&head, text), SPAN("X-a:\t2")), NULL);
}
END_TEST

static const char *const parameters[][2] = {
    {"t;a=1", "1"},
    {"t ; b=2; flag; A = 1 ;a=3", "1"},
    {"t; b=\"; a=2\"; a=\"x \\\" y\"", "x \\\" y"},
    {"t; a=\"dir\\\"", "dir\\"},
    {"t; a=\"open", "open"},
    {"t; a=", ""},
    {"t; ba=1; a", NULL},
    {"t", NULL},
};

START_TEST(parameters_are_found_past_quotes)
{
    check_span(http_value_base(span_of(parameters[_i][0])), "t");
    check_span(http_value_parameter(span_of(parameters[_i][0]), SPAN("a")), parameters[_i][1]);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("http_head", &tests);

    tcase_add_loop_test(tests, good_heads_are_served, 0, COUNT(served));
    tcase_add_loop_test(tests, bad_heads_are_refused_with_their_cause, 0, COUNT(refused));
    tcase_add_test(tests, the_body_is_framed);
    tcase_add_test(tests, the_version_sets_what_a_connection_does);
    tcase_add_test(tests, head_is_known_even_when_refused);
    tcase_add_test(tests, the_limit_is_exact);
    tcase_add_test(tests, a_huge_line_sent_a_byte_at_a_time_takes_linear_time);
    tcase_add_test(tests, fields_keep_their_case_order_and_repeats);
    tcase_add_loop_test(tests, parameters_are_found_past_quotes, 0, COUNT(parameters));
    return suite;
}
