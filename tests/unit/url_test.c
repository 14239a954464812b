#include "proto/url.h"
#include "tests/unit/span_check.h"

/* Encoded; as a path; as a form. */
static const char *const decodings[][3] = {
    {"", "", ""},
    {"a+b%20c%2B", "a+b c+", "a b c+"},
    {"%c3%A9", "\xc3\xa9", "\xc3\xa9"},
    {"%2541", "%41", "%41"},
    {"%%41%4g%g4%4", "%A%4g%g4%4", "%A%4g%g4%4"},
};

START_TEST(escapes_are_decoded_once_and_bad_ones_kept)
{
    struct span text = span_of(decodings[_i][0]);
    char out[32];

    check_span((struct span){out, url_decode(out, text, URL_PATH)}, decodings[_i][1]);
    memcpy(out, text.data, text.size);
    check_span((struct span){out, url_decode(out, (struct span){out, text.size}, URL_FORM)},
               decodings[_i][2]);
}
END_TEST

START_TEST(pairs_come_in_order)
{
    static const char *const expected[][2] = {{"a", "1=2"}, {"b", ""}, {"", "3"}, {"a", ""}};
    struct span rest = SPAN("&a=1=2&&b&=3&a=&");
    struct url_pair pair;

    for (int i = 0; i < COUNT(expected); i++) {
        ck_assert(url_next_pair(&rest, &pair));
        check_span(pair.name, expected[i][0]);
        check_span(pair.value, expected[i][1]);
    }
    ck_assert(!url_next_pair(&rest, &pair));
}
END_TEST

START_TEST(a_pair_is_found_by_its_decoded_name)
{
    struct span query = SPAN("a=0&a+bc=1&%61+b=%32&a+b=3&flag");

    check_span(url_find(query, SPAN("a b")), "%32");
    check_span(url_find(query, SPAN("flag")), "");
    check_span(url_find(query, SPAN("A")), NULL);
    check_span(url_find((struct span){NULL, 0}, SPAN("a")), NULL);
}
END_TEST

START_TEST(an_authority_is_a_host_and_a_port)
{
    static const char *const good[] = {"", "a", "a_b.c-d:80", "a:", "%41b", "192.0.2.1", "[::1]:8"};
    static const char *const bad[] = {":80",      "a b", "a/",   "u@a", "a:8x", "a:1:2", "a%4",
                                      "\xc3\xa9", "::1", "[::1", "[]",  "[x]",  "[::1]x"};

    for (int i = 0; i < COUNT(good); i++)
        ck_assert_msg(url_is_authority(span_of(good[i])), "%s", good[i]);
    for (int i = 0; i < COUNT(bad); i++)
        ck_assert_msg(!url_is_authority(span_of(bad[i])), "%s", bad[i]);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("url", &tests);

    tcase_add_loop_test(tests, escapes_are_decoded_once_and_bad_ones_kept, 0, COUNT(decodings));
    tcase_add_test(tests, pairs_come_in_order);
    tcase_add_test(tests, a_pair_is_found_by_its_decoded_name);
    tcase_add_test(tests, an_authority_is_a_host_and_a_port);
    return suite;
}
