#include "server/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <string.h>

#include "tests/unit/suite.h"

#define LIMIT ((size_t)8 << 20)

static struct budget budget = {.limit = LIMIT};
static struct arena arena;

static void set_up(void)
{
    arena = (struct arena){.budget = &budget};
}

static void tear_down(void)
{
    arena_free(&arena);
    ck_assert_uint_eq(budget_used(&budget), 0);
}

START_TEST(pieces_are_aligned_and_never_overlap)
{
    enum {
        PIECES = 300,
        STEP = 13
    };
    unsigned char *pieces[PIECES];

    for (size_t i = 0; i < PIECES; i++) {
        pieces[i] = arena_alloc(&arena, i * STEP);
        ck_assert_ptr_nonnull(pieces[i]);
        ck_assert_uint_eq((uintptr_t)pieces[i] % alignof(max_align_t), 0);
        memset(pieces[i], (unsigned char)i, i * STEP);
    }
    for (size_t i = 1; i < PIECES; i++) {
        ck_assert_uint_eq(pieces[i][0], (unsigned char)i);
        ck_assert_uint_eq(pieces[i][i * STEP - 1], (unsigned char)i);
    }
}
END_TEST

START_TEST(reset_keeps_one_small_block_for_the_next_request)
{
    void *first = arena_alloc(&arena, 100);
    size_t small = budget_used(&budget);

    ck_assert_ptr_nonnull(arena_alloc(&arena, 100000));
    ck_assert(arena_charge(&arena, 100000));
    ck_assert_uint_ge(budget_used(&budget), small + 200000);

    arena_reset(&arena);
    ck_assert_uint_eq(budget_used(&budget), small);
    ck_assert_ptr_eq(arena_alloc(&arena, 100), first);
    ck_assert_uint_eq(budget_used(&budget), small);
}
END_TEST

START_TEST(what_does_not_fit_is_refused_and_costs_nothing)
{
    ck_assert_ptr_null(arena_alloc(&arena, LIMIT));
    ck_assert_ptr_null(arena_alloc(&arena, PTRDIFF_MAX));
    ck_assert_ptr_null(arena_alloc(&arena, SIZE_MAX));
    ck_assert(!arena_charge(&arena, LIMIT));
    ck_assert(!arena_charge(&arena, SIZE_MAX));
    ck_assert_uint_eq(budget_used(&budget), 0);
}
END_TEST

START_TEST(many_small_pieces_leave_the_last_eighth_to_others)
{
    while (arena_alloc(&arena, 512) != NULL)
        continue;
    ck_assert_uint_le(budget_used(&budget), LIMIT - LIMIT / 8);
    ck_assert_uint_gt(budget_used(&budget), LIMIT - LIMIT / 4);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("arena", &tests);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, pieces_are_aligned_and_never_overlap);
    tcase_add_test(tests, reset_keeps_one_small_block_for_the_next_request);
    tcase_add_test(tests, what_does_not_fit_is_refused_and_costs_nothing);
    tcase_add_test(tests, many_small_pieces_leave_the_last_eighth_to_others);
    return suite;
}
