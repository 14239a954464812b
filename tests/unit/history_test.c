#include "server/stats/history.h"

#include "tests/unit/suite.h"

static struct stats *stats;
static struct stats_counters *counters;
static uint64_t now_ns;

static void set_up(void)
{
    stats = stats_new(1);
    ck_assert_ptr_nonnull(stats);
    counters = &stats_claim(stats)->counters;
    ck_assert_int_eq(history_open(stats), 0);
    now_ns = stats_history(stats)->started_ns;
}

static void tear_down(void)
{
    history_close(stats);
    stats_free(stats);
}

static uint64_t pass(uint64_t ns)
{
    return history_advance(stats, now_ns += ns);
}

static struct history_sample newest(void)
{
    struct history_sample sample;

    ck_assert(history_read_sample(stats, history_samples(stats).last, &sample));
    return sample;
}

START_TEST(a_sample_has_what_happened_in_its_second)
{
    stats_add(&counters->requests, 5);
    ck_assert_uint_eq(pass(400 * NS_PER_MS), 600 * NS_PER_MS);
    ck_assert_uint_eq(history_samples(stats).last, 0);
    pass(600 * NS_PER_MS);
    ck_assert_uint_eq(newest().values[SNAPSHOT_REQUESTS], 5);
    stats_add(&counters->requests, 2);
    stats_set(&stats_slot_at(stats, 0)->gauges.learned_bound, 40);
    pass(NS_PER_S);
    ck_assert_uint_eq(newest().learned_bound, 40);
    ck_assert_uint_eq(newest().values[SNAPSHOT_REQUESTS], 2);
    ck_assert_uint_eq(newest().handler.count, 0);
}
END_TEST

START_TEST(time_that_nobody_observed_is_a_gap)
{
    stats_add(&counters->requests, 1000);
    pass(180 * NS_PER_S);
    ck_assert_uint_eq(history_samples(stats).last, 0);
    pass(NS_PER_S);
    ck_assert_uint_eq(newest().length_ns, NS_PER_S);
    ck_assert_uint_eq(newest().values[SNAPSHOT_REQUESTS], 0);
}
END_TEST

START_TEST(only_the_newest_samples_are_kept)
{
    struct history_sample sample;

    for (int i = 0; i < 700; i++)
        pass(NS_PER_S);
    ck_assert_uint_eq(history_samples(stats).after, 100);
    ck_assert(!history_read_sample(stats, 100, &sample));
    ck_assert(history_read_sample(stats, 101, &sample));
    ck_assert_uint_eq(now_ns - sample.time_ns, 599 * NS_PER_S);
}
END_TEST

START_TEST(live_changes_push_out_no_other_event)
{
    static struct history_event events[HISTORY_EVENT_RINGS * HISTORY_EVENTS];

    for (int i = 0; i < 150; i++)
        history_note(stats, HISTORY_CRASH, i, "killed");
    for (int i = 0; i < 700; i++)
        history_note(stats, HISTORY_CONTROL, 0, "set threads=1");
    history_note(stats, HISTORY_STOP, 0, "");

    ck_assert_uint_eq(history_read_events(stats, events), 200);
    ck_assert_int_eq(events[0].worker, 51);
    ck_assert_uint_eq(events[98].id, 151);
    ck_assert_uint_eq(events[99].id, 752);
    ck_assert_int_eq(events[199].kind, HISTORY_STOP);
}
END_TEST

START_TEST(a_percentile_is_within_five_percent)
{
    for (uint64_t ns = 10 * NS_PER_US + 1; ns < 100 * NS_PER_S; ns += ns / 100) {
        stats_observe(&counters->handler, ns);
        pass(NS_PER_S);
        ck_assert_double_eq_tol((double)newest().handler.p50_ns / (double)ns, 1, 0.05);
    }
}
END_TEST

START_TEST(percentiles_go_by_rank)
{
    for (uint64_t ms = 1; ms <= 100; ms++)
        stats_observe(&counters->queue_wait, ms * NS_PER_MS);
    pass(NS_PER_S);
    ck_assert_uint_eq(newest().queue_wait.p50_ns / NS_PER_MS, 48);
    ck_assert_uint_eq(newest().queue_wait.p90_ns / NS_PER_MS, 87);
    ck_assert_uint_eq(newest().queue_wait.p99_ns / NS_PER_MS, 97);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("history", &tests);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_sample_has_what_happened_in_its_second);
    tcase_add_test(tests, time_that_nobody_observed_is_a_gap);
    tcase_add_test(tests, only_the_newest_samples_are_kept);
    tcase_add_test(tests, live_changes_push_out_no_other_event);
    tcase_add_test(tests, a_percentile_is_within_five_percent);
    tcase_add_test(tests, percentiles_go_by_rank);
    return suite;
}
