#include <stdint.h>

#include "server/base/buffer.h"
#include "tests/unit/suite.h"

#define LIMIT ((size_t)1024 * 1024)
#define LARGE_LIMIT (LIMIT - LIMIT / 8)

START_TEST(capacity_is_charged_and_given_back)
{
    struct budget budget = {.limit = LIMIT};
    struct buffer buffer = {.budget = &budget};

    ck_assert(buffer_grow_to(&buffer, 50000));
    ck_assert_uint_eq(budget_used(&budget), 50000);
    buffer_shrink_to(&buffer, 100);
    ck_assert_uint_eq(budget_used(&budget), 100);
    buffer_free(&buffer);
    ck_assert_uint_eq(budget_used(&budget), 0);
}
END_TEST

START_TEST(the_last_eighth_is_for_small_buffers)
{
    struct budget budget = {.limit = LIMIT};
    struct buffer large = {.budget = &budget};
    struct buffer small = {.budget = &budget};

    ck_assert_uint_eq(budget_share_bytes(&budget), LARGE_LIMIT);
    ck_assert(!buffer_grow_to(&large, LARGE_LIMIT + 1));
    ck_assert(buffer_grow_to(&large, LARGE_LIMIT));
    ck_assert(buffer_grow_to(&small, BUDGET_SMALL_BYTES));
    ck_assert(!buffer_grow_to(&small, BUDGET_SMALL_BYTES + 1));
    buffer_free(&large);
    buffer_free(&small);
}
END_TEST

START_TEST(each_share_leaves_a_sixteenth_to_the_next)
{
    struct budget budget = {.limit = LIMIT};
    struct budget upload = {.whole = &budget, .share = BUDGET_UPLOAD};
    struct budget under_way = {.whole = &budget, .share = BUDGET_REPLY_UNDER_WAY};
    struct budget *accounts[] = {&upload, &budget, &under_way};

    ck_assert(budget_take(&upload, 0, LIMIT / 16 * 12));
    for (size_t i = 0; i < 3; i++) {
        ck_assert(!budget_take(accounts[i], 0, LIMIT / 16 + 1));
        ck_assert(budget_take(accounts[i], 0, LIMIT / 16));
    }
}
END_TEST

START_TEST(credit_and_an_overdraft_work_when_all_is_taken)
{
    struct budget budget = {.limit = LIMIT, .used = LIMIT};
    struct budget prepaid = {.whole = &budget, .credit = 50000};
    struct budget probe = {.whole = &budget, .may_overdraw = true};

    ck_assert(budget_take(&prepaid, 0, 30000) && !budget_take(&prepaid, 0, 30000));
    budget_settle(&prepaid);
    ck_assert_uint_eq(budget_used(&budget), LIMIT - 20000);
    ck_assert(budget_take(&probe, 0, 16000) && budget_take(&probe, 0, 16000));
    ck_assert(!budget_take(&probe, 16000, 16000));
}
END_TEST

START_TEST(appends_can_use_all_that_the_budget_allows)
{
    struct budget budget = {.limit = LIMIT};
    struct buffer buffer = {.budget = &budget};

    while (buffer_append_text(&buffer, "x")) {
    }
    ck_assert_uint_eq(buffer.size, LARGE_LIMIT);
    buffer_free(&buffer);
}
END_TEST

START_TEST(a_failure_is_remembered_and_loses_nothing)
{
    struct buffer buffer = {0};

    buffer_append_text(&buffer, "kept");
    ck_assert_ptr_null(buffer_reserve(&buffer, SIZE_MAX));
    buffer_append_text(&buffer, "!");
    ck_assert(buffer.failed);
    ck_assert_mem_eq(buffer.data, "kept!", 5);
    buffer_clear(&buffer);
    ck_assert(!buffer.failed);
    buffer_free(&buffer);
}
END_TEST

START_TEST(removing_closes_the_gap)
{
    struct buffer buffer = {0};

    buffer_append_text(&buffer, "head gap tail");
    buffer_remove(&buffer, 5, 4);
    ck_assert_uint_eq(buffer.size, 9);
    ck_assert_mem_eq(buffer.data, "head tail", 9);
    buffer_free(&buffer);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("buffer", capacity_is_charged_and_given_back,
                    the_last_eighth_is_for_small_buffers, each_share_leaves_a_sixteenth_to_the_next,
                    credit_and_an_overdraft_work_when_all_is_taken,
                    appends_can_use_all_that_the_budget_allows,
                    a_failure_is_remembered_and_loses_nothing, removing_closes_the_gap);
}
