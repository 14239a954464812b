#include "server/base/clock.h"
#include "server/net/balance.h"
#include "tests/unit/suite.h"

#define THREADS 2
#define CAPACITY 5

static struct stats *stats;
static struct balance own;
static struct balance other;
static struct balance_socket listener;
static uint64_t start_ns;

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
    listener = (struct balance_socket){0};
    start_ns = clock_now_ns() + 3600 * NS_PER_S;
}

static void tear_down(void)
{
    stats_free(stats);
}

static bool gives_way(uint64_t work)
{
    return balance_gives_way(&own, &listener, work);
}

/* A connection waits, and this worker looks at it every millisecond. */
static void leave_unclaimed(uint64_t work, uint64_t for_ms)
{
    for (uint64_t ms = 0; ms <= for_ms; ms++)
        balance_note_unclaimed(&own, &listener, true, work, start_ns + ms * NS_PER_MS);
}

/* A request that must wait comes every millisecond. */
static int moves_in_300_ms(bool evens_lasting, bool other_queues)
{
    int moves = 0;

    for (uint64_t ms = 0; ms < 300; ms++) {
        if (other_queues && ms % 10 == 0)
            stats_set(&other.own->queued_ns, start_ns);
        moves += balance_moves(&own, evens_lasting, start_ns);
        start_ns += NS_PER_MS;
    }
    return moves;
}

START_TEST(the_least_loaded_takes_a_connection)
{
    stats_set(&other.own->submitted, THREADS);
    ck_assert(!gives_way(THREADS - 1) && gives_way(THREADS + 1));
    stats_set(&other.own->newcomers, 2);
    ck_assert(!gives_way(THREADS + 1));
}
END_TEST

START_TEST(room_that_is_only_promised_comes_before_a_refusal)
{
    stats_set(&other.own->newcomers, 100);
    ck_assert(!gives_way(CAPACITY - 1) && gives_way(CAPACITY));
    stats_set(&own.own->learned_bound, CAPACITY - 1);
    ck_assert(gives_way(CAPACITY - 1));
}
END_TEST

START_TEST(equals_go_by_their_lasting_connections_and_then_take_turns)
{
    ck_assert(!gives_way(0));
    balance_note_taken(&own, &listener);
    ck_assert(gives_way(0));
    stats_set(&other.own->lasting, 1);
    ck_assert(!gives_way(0));
}
END_TEST

START_TEST(datagrams_go_by_room_alone)
{
    listener.has_datagrams = true;
    balance_set_accepting(&other, false);
    ck_assert(!gives_way(THREADS - 1) && gives_way(THREADS));
}
END_TEST

START_TEST(a_worker_that_takes_nothing_is_passed_over_until_it_is_back)
{
    leave_unclaimed(THREADS, 19);
    ck_assert(gives_way(THREADS));
    leave_unclaimed(THREADS, 20);
    ck_assert(!gives_way(THREADS));
    balance_set_accepting(&other, true);
    ck_assert(gives_way(THREADS));
}
END_TEST

START_TEST(a_full_worker_waits_longer_for_it)
{
    leave_unclaimed(THREADS, 20);
    leave_unclaimed(CAPACITY, 249);
    ck_assert(gives_way(CAPACITY));
    leave_unclaimed(CAPACITY, 250);
    ck_assert(!gives_way(CAPACITY));
}
END_TEST

START_TEST(clients_move_to_a_free_thread_at_a_limited_rate)
{
    ck_assert_int_eq(moves_in_300_ms(false, false), 15);
}
END_TEST

START_TEST(nobody_moves_to_a_worker_that_is_busy_or_between_batches_or_not_accepting)
{
    ck_assert_int_eq(moves_in_300_ms(false, true), 0);
    stats_set(&other.own->submitted, THREADS);
    ck_assert_int_eq(moves_in_300_ms(false, false), 0);
    stats_set(&other.own->finished, THREADS);
    balance_set_accepting(&other, false);
    ck_assert_int_eq(moves_in_300_ms(false, false), 0);
}
END_TEST

START_TEST(a_costly_move_must_even_out_the_lasting_connections)
{
    stats_set(&own.own->lasting, 1);
    ck_assert_int_eq(moves_in_300_ms(true, false), 0);
    stats_set(&own.own->lasting, 2);
    ck_assert_int_eq(moves_in_300_ms(true, false), 15);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("balance", &tests);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_least_loaded_takes_a_connection);
    tcase_add_test(tests, room_that_is_only_promised_comes_before_a_refusal);
    tcase_add_test(tests, equals_go_by_their_lasting_connections_and_then_take_turns);
    tcase_add_test(tests, datagrams_go_by_room_alone);
    tcase_add_test(tests, a_worker_that_takes_nothing_is_passed_over_until_it_is_back);
    tcase_add_test(tests, a_full_worker_waits_longer_for_it);
    tcase_add_test(tests, clients_move_to_a_free_thread_at_a_limited_rate);
    tcase_add_test(tests,
                   nobody_moves_to_a_worker_that_is_busy_or_between_batches_or_not_accepting);
    tcase_add_test(tests, a_costly_move_must_even_out_the_lasting_connections);
    return suite;
}
