#include <string.h>

#include "server/config/address.h"
#include "tests/unit/suite.h"

struct example {
    const char *text;
    const char *result;
};

static const struct example good[] = {
    {"8080", "127.0.0.1:8080"}, {":80", "[::]:80"},
    {"0.0.0.0:0", "0.0.0.0:0"}, {"localhost:65535", "127.0.0.1:65535"},
    {"[0:0::1]:1", "[::1]:1"},  {"UNIX:a:b/80", "unix:a:b/80"},
};

static const struct example bad[] = {
    {"", "expected PORT"},         {"localhost", "expected PORT"}, {"1.2.3.4:", "expected PORT"},
    {"[::1]", "expected PORT"},    {"-1", "expected PORT"},        {"http://a:80", "expected PORT"},
    {"65536", "at most 65535"},    {"::1:80", "in brackets"},      {"unix:", "1 to 107 bytes"},
    {"[zz]:80", "cannot resolve"},
};

static struct address parsed(const char *text)
{
    struct address address;
    struct error error;
    ck_assert_int_eq(address_parse(&address, text, &error), 0);
    return address;
}

START_TEST(reads_every_form)
{
    struct address address = parsed(good[_i].text);
    char text[ADDRESS_TEXT_SIZE];
    ck_assert_str_eq(address_format(&address, text), good[_i].result);
}
END_TEST

START_TEST(says_what_is_wrong)
{
    struct address address;
    struct error error;
    ck_assert_int_eq(address_parse(&address, bad[_i].text, &error), -1);
    ck_assert_ptr_nonnull(strstr(error.text, bad[_i].result));
}
END_TEST

START_TEST(a_path_is_never_cut_short)
{
    char path[ADDRESS_TEXT_SIZE] = "unix:";
    char text[ADDRESS_TEXT_SIZE];
    struct error error;

    memset(path + strlen(path), 'x', 107);
    struct address address = parsed(path);
    ck_assert_str_eq(address_format(&address, text), path);
    path[strlen(path)] = 'x';
    ck_assert_int_eq(address_parse(&address, path, &error), -1);
}
END_TEST

START_TEST(every_interface_is_more_than_ipv6s_wildcard)
{
    struct address addresses[] = {parsed(":80"), parsed("[::]:80"), parsed("[0::0]:080")};
    ck_assert(!address_equal(&addresses[0], &addresses[1]));
    ck_assert(address_equal(&addresses[1], &addresses[2]));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("address", &tests);

    tcase_add_loop_test(tests, reads_every_form, 0, ARRAY_SIZE(good));
    tcase_add_loop_test(tests, says_what_is_wrong, 0, ARRAY_SIZE(bad));
    tcase_add_test(tests, a_path_is_never_cut_short);
    tcase_add_test(tests, every_interface_is_more_than_ipv6s_wildcard);
    return suite;
}
