#include <arpa/inet.h>

#include "proto/proxy.h"
#include "tests/unit/span_check.h"

#define V2 "\r\n\r\n\0\r\nQUIT\n"
#define V2_IPV4  \
    "\xc0\0\2\1" \
    "\xc0\0\2\2" \
    "\x12\x34\0\x50"
#define ZEROS "\0\0\0\0\0\0\0"
#define THIRTEEN "1234567890123"
#define LONGEST_V1 "PROXY UNKNOWN " THIRTEEN THIRTEEN THIRTEEN THIRTEEN THIRTEEN THIRTEEN THIRTEEN

/* Grows the input a byte at a time, and expects the verdict at its last. */
static struct proxy_header parse(struct span text, enum proxy_result expected)
{
    struct proxy_header header;

    for (size_t size = 0; size < text.size; size++)
        ck_assert_int_eq(proxy_parse(&header, text.data, size), PROXY_MORE);
    ck_assert_int_eq(proxy_parse(&header, text.data, text.size), expected);
    return header;
}

static const struct {
    struct span text;
    const char *address;
    uint16_t port;
} good[] = {
    {SPAN_INIT("PROXY TCP4 192.0.2.1 192.0.2.2 65535 0\r\n"), "192.0.2.1", 65535},
    {SPAN_INIT("PROXY TCP6 2001:DB8::1 ::1 1 443\r\n"), "2001:db8::1", 1},
    {SPAN_INIT("PROXY UNKNOWN\r\n"), NULL, 0},
    {SPAN_INIT(LONGEST_V1 "\r\n"), NULL, 0},
    {SPAN_INIT(V2 "\x21\x11\0\x0c" V2_IPV4), "192.0.2.1", 0x1234},
    {SPAN_INIT(V2 "\x21\x11\0\x10" V2_IPV4 "\4\0\1x"), "192.0.2.1", 0x1234},
    {SPAN_INIT(V2 "\x21\x21\0\x24"
                  "\xfd" ZEROS ZEROS "\7"
                  "\0" ZEROS ZEROS "\1"
                  "\0\5\0\6"),
     "fd00::7", 5},
    {SPAN_INIT(V2 "\x21\0\0\0"), NULL, 0},
    {SPAN_INIT(V2 "\x20\0\0\0"), NULL, 0},
    {SPAN_INIT(V2 "\x20\x11\0\x0c" V2_IPV4), NULL, 0},
};

START_TEST(good_headers_name_the_client)
{
    struct proxy_header header = parse(good[_i].text, PROXY_DONE);
    int family = header.family == PROXY_IPV4 ? AF_INET : AF_INET6;
    char text[INET6_ADDRSTRLEN];
    const char *address = header.family == PROXY_NO_ADDRESS
                              ? NULL
                              : inet_ntop(family, header.address, text, sizeof(text));

    ck_assert_pstr_eq(address, good[_i].address);
    ck_assert_uint_eq(header.port, good[_i].port);

    /* The literal's terminator stands for the first byte of a request. */
    ck_assert_int_eq(proxy_parse(&header, good[_i].text.data, good[_i].text.size + 1), PROXY_DONE);
    ck_assert_uint_eq(header.size, good[_i].text.size);
}
END_TEST

static const struct {
    struct span text;
    const char *cause;
} bad[] = {
    {SPAN_INIT("G"), "does not start"},
    {SPAN_INIT("PRO?"), "does not start"},
    {SPAN_INIT("\r\nG"), "does not start"},
    {SPAN_INIT("PROXY UNKNOWN\n"), "CRLF"},
    {SPAN_INIT(LONGEST_V1 "x\r"), "107"},
    {SPAN_INIT("PROXY \r\n"), "protocol"},
    {SPAN_INIT("PROXY UDP4 192.0.2.1 192.0.2.2 1 2\r\n"), "protocol"},
    {SPAN_INIT("PROXY TCP4\r\n"), "address"},
    {SPAN_INIT("PROXY TCP4 ::1 ::1 1 2\r\n"), "address"},
    {SPAN_INIT("PROXY TCP6 ::1 192.0.2.2 1 2\r\n"), "address"},
    {SPAN_INIT("PROXY TCP6 ::1\0x ::1 1 2\r\n"), "address"},
    {SPAN_INIT("PROXY TCP6 ::1 ::1 1\r\n"), "port"},
    {SPAN_INIT("PROXY TCP6 ::1 ::1 01 2\r\n"), "port"},
    {SPAN_INIT("PROXY TCP6 ::1 ::1 1 65536\r\n"), "port"},
    {SPAN_INIT("PROXY TCP6 ::1 ::1 1 2 3\r\n"), "port"},
    {SPAN_INIT(V2 "\x11\x11\0\x0c"), "version"},
    {SPAN_INIT(V2 "\x22\x11\0\x0c"), "command"},
    {SPAN_INIT(V2 "\x21\x41\0\0"), "family"},
    {SPAN_INIT(V2 "\x21\x13\0\x0c" V2_IPV4), "transport"},
    {SPAN_INIT(V2 "\x21\x21\0\x0c" V2_IPV4), "too short"},
    {SPAN_INIT(V2 "\x21\x11\x0f\xf1"), "4096"},
};

START_TEST(bad_headers_are_refused_with_their_cause)
{
    check_mentions(parse(bad[_i].text, PROXY_BAD).error, bad[_i].cause);
}
END_TEST

START_TEST(the_largest_header_is_accepted)
{
    static const char text[PROXY_MAX_BYTES] = V2 "\x21\x31\x0f\xf0";
    struct proxy_header header = parse((struct span){text, sizeof(text)}, PROXY_DONE);

    ck_assert_uint_eq(header.size, PROXY_MAX_BYTES);
    ck_assert_int_eq(header.family, PROXY_NO_ADDRESS);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("proxy", &tests);

    tcase_add_loop_test(tests, good_headers_name_the_client, 0, COUNT(good));
    tcase_add_loop_test(tests, bad_headers_are_refused_with_their_cause, 0, COUNT(bad));
    tcase_add_test(tests, the_largest_header_is_accepted);
    return suite;
}
