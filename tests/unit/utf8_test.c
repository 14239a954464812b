#include <stdio.h>

#include "proto/utf8.h"
#include "tests/unit/span_check.h"

/* The edges of each range, and then what lies just beyond them. */
static const char *const valid[] = {
    "\x7f",         "\xc2\x80",     "\xdf\xbf",         "\xe0\xa0\x80",
    "\xed\x9f\xbf", "\xee\x80\x80", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
static const char *const invalid[] = {"\x80",
                                      "\xc1\xbf",
                                      "\xe0\x9f\xbf",
                                      "\xed\xa0\x80",
                                      "\xf0\x8f\xbf\xbf",
                                      "\xf4\x90\x80\x80",
                                      "\xf5\x80\x80\x80",
                                      "\xe2\x82x"};

START_TEST(a_character_is_valid_only_when_whole)
{
    struct span text = span_of(valid[_i]);

    ck_assert_uint_eq(utf8_char_size(text), text.size);
    while (text.size-- > 0)
        ck_assert_uint_eq(utf8_char_size(text), 0);
}
END_TEST

START_TEST(overlong_forms_surrogates_and_strays_are_not)
{
    ck_assert_uint_eq(utf8_char_size(span_of(invalid[_i])), 0);
}
END_TEST

START_TEST(the_valid_prefix_ends_at_the_first_fault)
{
    ck_assert(utf8_is_valid(SPAN("")));
    ck_assert(utf8_is_valid(SPAN("eight or more\0\xef\xbf\xbd and the rest")));
    ck_assert_uint_eq(utf8_valid_size(SPAN("0123456789\xc3\xa9\xff and the rest")), 12);
}
END_TEST

/* Long text is judged sixteen bytes at a time, so each character is tried at each offset. */
static void check_at_each_offset(const char *character, bool is_valid)
{
    for (int before = 2; before < 40; before++) {
        for (int after = 0; after < 20; after++) {
            char text[80];
            size_t size = (size_t)snprintf(text, sizeof(text), "\xc3\xa9%*s%s%*s", before - 2, "",
                                           character, after, "");

            if (utf8_valid_size((struct span){text, size}) != (is_valid ? size : (size_t)before))
                ck_abort_msg("wrong with %d bytes before and %d after", before, after);
        }
    }
}

START_TEST(long_text_follows_the_same_rules)
{
    for (int i = 0; i < COUNT(valid); i++) {
        char cut[UTF8_CHAR_MAX] = "";

        check_at_each_offset(valid[i], true);
        for (size_t size = 1; size < strlen(valid[i]); size++)
            check_at_each_offset(memcpy(cut, valid[i], size), false);
    }
    for (int i = 0; i < COUNT(invalid); i++)
        check_at_each_offset(invalid[i], false);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("utf8", &tests);

    tcase_add_loop_test(tests, a_character_is_valid_only_when_whole, 0, COUNT(valid));
    tcase_add_loop_test(tests, overlong_forms_surrogates_and_strays_are_not, 0, COUNT(invalid));
    tcase_add_test(tests, the_valid_prefix_ends_at_the_first_fault);
    tcase_add_test(tests, long_text_follows_the_same_rules);
    return suite;
}
