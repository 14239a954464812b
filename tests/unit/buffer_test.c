#include <malloc.h>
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

START_TEST(the_overdraft_has_an_end)
{
    struct budget budget = {.limit = LIMIT, .used = LIMIT + BUDGET_OVERDRAFT_BYTES - 100};
    struct budget probe = {.whole = &budget, .may_overdraw = true};

    ck_assert(!budget_take(&probe, 0, 101));
    ck_assert(budget_take(&probe, 0, 100));
    ck_assert(!budget_is_exhausted(&probe));
    budget_overdraw(&probe, 1);
    ck_assert(budget_is_exhausted(&probe) && budget_is_exhausted(&budget));
    budget_give(&probe, 101);
    ck_assert_uint_eq(probe.held, 0);
    ck_assert(!budget_is_exhausted(&budget) && !budget_is_exhausted(NULL));
}
END_TEST

START_TEST(connections_together_get_half)
{
    struct budget budget = {.limit = LIMIT};
    struct budget one = {.whole = &budget, .share = BUDGET_CONNECTION};
    struct budget other = one;

    ck_assert(budget_take(&budget, 0, LIMIT / 4));
    ck_assert(budget_take(&one, 0, LIMIT / 4));
    budget_overdraw(&other, LIMIT / 4 - 10);
    ck_assert_uint_eq(budget_room(&one), 10);
    ck_assert(budget_admits_connection(&budget, 10) && !budget_admits_connection(&budget, 11));
    ck_assert(!budget_take(&one, 0, 11));
    ck_assert(budget_take(&budget, 0, LIMIT / 8));

    other.may_overdraw = true;
    ck_assert(budget_take(&other, 0, 20));
    budget_give(&other, LIMIT / 4 + 10);
    budget_give(&one, LIMIT / 4);
    ck_assert_uint_eq(budget_used(&budget), LIMIT / 8 * 3);
    ck_assert_uint_eq(budget_room(&one), LIMIT / 2);
}
END_TEST

START_TEST(handshakes_leave_a_sixteenth_to_other_connections)
{
    struct budget budget = {.limit = LIMIT};
    struct budget handshakes = {.whole = &budget, .share = BUDGET_HANDSHAKE};

    ck_assert(budget_take(&handshakes, 0, LIMIT / 16 * 7) && !budget_take(&handshakes, 0, 1));
    ck_assert(budget_admits_connection(&budget, LIMIT / 16));
    ck_assert(!budget_admits_connection(&budget, LIMIT / 16 + 1));
}
END_TEST

START_TEST(connections_need_room_in_the_whole_too)
{
    struct budget budget = {.limit = LIMIT, .used = LIMIT - 50000};
    struct budget connections = {.whole = &budget, .share = BUDGET_CONNECTION};

    ck_assert(!budget_admits_connection(&budget, 50001) && !budget_take(&connections, 0, 50001));
    ck_assert(budget_take(&connections, 0, 50000));
    ck_assert(budget_admits_connection(NULL, SIZE_MAX));
}
END_TEST

START_TEST(a_block_is_zeroed_and_charged_as_a_small_holder)
{
    static const char zeros[50000];
    struct budget budget = {.limit = LIMIT, .used = LARGE_LIMIT};

    void *block = budget_alloc(&budget, sizeof(zeros));
    ck_assert_mem_eq(block, zeros, sizeof(zeros));
    ck_assert_uint_gt(budget_used(&budget) - LARGE_LIMIT, malloc_usable_size(block));
    budget_free(&budget, block, sizeof(zeros));
    ck_assert_ptr_null(budget_alloc(&budget, LIMIT - LARGE_LIMIT));
    budget_free(&budget, NULL, LIMIT - LARGE_LIMIT);
    ck_assert_uint_eq(budget_used(&budget), LARGE_LIMIT);

    block = budget_alloc(NULL, 1);
    ck_assert_ptr_nonnull(block);
    budget_free(NULL, block, 1);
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
    return SUITE_OF(
        "buffer", capacity_is_charged_and_given_back, the_last_eighth_is_for_small_buffers,
        each_share_leaves_a_sixteenth_to_the_next, credit_and_an_overdraft_work_when_all_is_taken,
        the_overdraft_has_an_end, connections_together_get_half,
        handshakes_leave_a_sixteenth_to_other_connections, connections_need_room_in_the_whole_too,
        a_block_is_zeroed_and_charged_as_a_small_holder, appends_can_use_all_that_the_budget_allows,
        a_failure_is_remembered_and_loses_nothing, removing_closes_the_gap);
}
