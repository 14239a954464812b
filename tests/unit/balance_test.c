#include "server/base/clock.h"
#include "server/net/balance.h"
#include "tests/unit/suite.h"

#define THREADS 2
#define CAPACITY 5
#define START_NS (1000 * NS_PER_S)
#define OLD_COHORT 0

static struct stats *stats;
static struct balance own;
static struct balance other;

static struct balance new_worker(void)
{
    struct balance balance = {.stats = stats, .own = &stats_claim(stats)->gauges};

    stats_set(&balance.own->max_threads, THREADS);
    stats_set(&balance.own->max_queue, CAPACITY - THREADS);
    balance_set_accepting(&balance, true);
    return balance;
}

static void set_up(void)
{
    stats = stats_new(1);
    own = new_worker();
    other = new_worker();
}

static void tear_down(void)
{
    stats_free(stats);
}

static void finish_items(struct balance *worker, uint64_t count)
{
    stats_add(&worker->own->submitted, count);
    stats_add(&worker->own->finished, count);
}

/* A request that must wait comes every millisecond, and each worker finishes so many meanwhile. */
static int moves_in_300_ms(uint32_t cohort, uint64_t own_items, uint64_t other_items)
{
    int moves = 0;

    for (uint64_t ms = 0; ms < 300; ms++) {
        finish_items(&own, own_items);
        finish_items(&other, other_items);
        moves += balance_moves(&own, cohort, THREADS, START_NS + ms * NS_PER_MS);
    }
    return moves;
}

START_TEST(a_free_thread_comes_before_a_queue_and_a_queue_before_a_refusal)
{
    ck_assert(!balance_gives_way(&own, THREADS - 1, START_NS));
    ck_assert(balance_gives_way(&own, THREADS, START_NS));
    stats_set(&other.own->submitted, CAPACITY - 1);
    ck_assert(!balance_gives_way(&own, CAPACITY - 1, START_NS));
    ck_assert(balance_gives_way(&own, CAPACITY, START_NS));
    stats_set(&other.own->submitted, CAPACITY);
    ck_assert(!balance_gives_way(&own, CAPACITY, START_NS));
}
END_TEST

START_TEST(a_newcomer_is_work_until_it_asks_or_its_moment_passes)
{
    uint32_t cohort = balance_add_newcomer(&own, START_NS);

    ck_assert(balance_gives_way(&own, THREADS - 1, START_NS));
    ck_assert(!balance_gives_way(&own, THREADS - 1, START_NS + NS_PER_S));
    balance_remove_newcomer(&own, cohort);
    ck_assert(!balance_gives_way(&own, THREADS - 1, START_NS));
}
END_TEST

START_TEST(a_newcomer_that_asks_late_is_not_removed_twice)
{
    uint32_t late = balance_add_newcomer(&own, START_NS);

    balance_add_newcomer(&own, START_NS + NS_PER_S);
    balance_remove_newcomer(&own, late);
    ck_assert_uint_eq(stats_get(&own.own->newcomers), 1);
}
END_TEST

START_TEST(a_worker_that_takes_nothing_is_passed_over_until_it_is_back)
{
    ck_assert(balance_gives_way(&own, CAPACITY, START_NS));
    balance_note_backlog(&own, true, START_NS);
    balance_note_backlog(&own, true, START_NS + NS_PER_S);
    ck_assert(!balance_gives_way(&own, CAPACITY, START_NS));
    balance_set_accepting(&other, true);
    ck_assert(balance_gives_way(&own, CAPACITY, START_NS));
}
END_TEST

START_TEST(a_full_worker_still_waits_for_one_that_was_passed_over_sooner)
{
    ck_assert(balance_gives_way(&own, THREADS, START_NS));
    balance_note_backlog(&own, true, START_NS);
    balance_note_backlog(&own, true, START_NS + 20 * NS_PER_MS);
    ck_assert(!balance_gives_way(&own, THREADS, START_NS));
    ck_assert(balance_gives_way(&own, CAPACITY, START_NS));
}
END_TEST

START_TEST(clients_move_to_an_idle_worker_at_a_limited_rate)
{
    ck_assert_int_eq(moves_in_300_ms(OLD_COHORT, 1, 0), 10);
}
END_TEST

START_TEST(nobody_moves_to_a_worker_that_is_as_busy)
{
    stats_set(&other.own->submitted, THREADS);
    ck_assert_int_eq(moves_in_300_ms(OLD_COHORT, 1, 1), 0);
}
END_TEST

START_TEST(nobody_moves_to_a_worker_that_is_only_between_batches)
{
    ck_assert_int_eq(moves_in_300_ms(OLD_COHORT, 100, 100), 0);
}
END_TEST

START_TEST(nobody_moves_to_a_worker_that_does_not_accept)
{
    balance_set_accepting(&other, false);
    ck_assert_int_eq(moves_in_300_ms(OLD_COHORT, 1, 0), 0);
}
END_TEST

START_TEST(a_client_that_has_just_come_stays)
{
    ck_assert_int_eq(moves_in_300_ms(balance_add_newcomer(&own, START_NS), 1, 0), 0);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("balance", &tests);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_free_thread_comes_before_a_queue_and_a_queue_before_a_refusal);
    tcase_add_test(tests, a_newcomer_is_work_until_it_asks_or_its_moment_passes);
    tcase_add_test(tests, a_newcomer_that_asks_late_is_not_removed_twice);
    tcase_add_test(tests, a_worker_that_takes_nothing_is_passed_over_until_it_is_back);
    tcase_add_test(tests, a_full_worker_still_waits_for_one_that_was_passed_over_sooner);
    tcase_add_test(tests, clients_move_to_an_idle_worker_at_a_limited_rate);
    tcase_add_test(tests, nobody_moves_to_a_worker_that_is_as_busy);
    tcase_add_test(tests, nobody_moves_to_a_worker_that_is_only_between_batches);
    tcase_add_test(tests, nobody_moves_to_a_worker_that_does_not_accept);
    tcase_add_test(tests, a_client_that_has_just_come_stays);
    return suite;
}
