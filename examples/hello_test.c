#include <check.h>
#include <tpoold_test.h>

START_TEST(it_greets_by_name)
{
    tpoold_test_t *test = tpoold_test_start(&tpoold_module, NULL);
    const tpoold_test_reply_t *reply = tpoold_test_get(test, "/hello?name=you");

    ck_assert_int_eq(reply->status, 200);
    ck_assert_str_eq(reply->body, "hello, you\n");
    reply = tpoold_test_send(test, &(tpoold_test_request_t){.target = "/hello", .body = "hi"});
    ck_assert_int_eq(reply->status, 405);
    tpoold_test_stop(test);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("hello");
    TCase *tests = tcase_create("hello");
    SRunner *runner = srunner_create(suite);

    tcase_add_test(tests, it_greets_by_name);
    suite_add_tcase(suite, tests);
    srunner_run_all(runner, CK_NORMAL);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}
