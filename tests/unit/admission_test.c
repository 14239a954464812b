#include "server/work/admission.h"
#include "tests/unit/suite.h"

#define START_NS UINT64_C(1000000000)
#define LATER_NS (START_NS + ADMISSION_GRACE_NS)

static struct admission full_pool_of(size_t capacity)
{
    struct admission admission = {.capacity = capacity};

    ck_assert(!admission_refuses(&admission, START_NS, true));
    return admission;
}

START_TEST(a_pool_that_stays_full_refuses_after_the_grace)
{
    struct admission admission = full_pool_of(10);

    ck_assert(!admission_refuses(&admission, LATER_NS - 1, true));
    ck_assert(admission_refuses(&admission, LATER_NS, true));
}
END_TEST

START_TEST(a_pool_with_a_free_thread_never_refuses)
{
    struct admission admission = full_pool_of(10);

    ck_assert(!admission_refuses(&admission, LATER_NS * 10, false));
    ck_assert(admission_refuses(&admission, LATER_NS * 10, true));
    ck_assert(!admission_refuses(&admission, LATER_NS * 10, false));
}
END_TEST

START_TEST(getting_through_half_the_bound_renews_the_grace)
{
    struct admission admission = full_pool_of(10);

    for (int i = 0; i < _i; i++)
        admission_note_finished(&admission, 9);
    ck_assert_int_eq(admission_refuses(&admission, LATER_NS, true), _i < 5);
}
END_TEST

START_TEST(the_grace_is_paid_once_until_the_pool_drains_by_half)
{
    struct admission admission = full_pool_of(10);

    ck_assert(admission_refuses(&admission, LATER_NS, true));
    admission_note_finished(&admission, 6);
    admission_note_fit(&admission);
    ck_assert(admission_refuses(&admission, LATER_NS + 1, true));

    admission_note_finished(&admission, 5);
    admission_note_fit(&admission);
    ck_assert(!admission_refuses(&admission, LATER_NS + 2, true));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("admission", &tests);

    tcase_add_test(tests, a_pool_that_stays_full_refuses_after_the_grace);
    tcase_add_test(tests, a_pool_with_a_free_thread_never_refuses);
    tcase_add_loop_test(tests, getting_through_half_the_bound_renews_the_grace, 4, 6);
    tcase_add_test(tests, the_grace_is_paid_once_until_the_pool_drains_by_half);
    return suite;
}
