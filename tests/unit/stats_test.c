#include <sys/wait.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/stats/snapshot.h"
#include "tests/unit/suite.h"

static struct stats *stats;
static struct stats_slot *slot;

static void set_up(void)
{
    stats = stats_new(1);
    ck_assert_ptr_nonnull(stats);
    slot = stats_claim(stats);
}

static void tear_down(void)
{
    stats_free(stats);
}

static uint64_t total(enum snapshot_index index)
{
    struct snapshot snapshot;
    snapshot_take(&snapshot, stats);
    return snapshot.values[index];
}

START_TEST(a_bucket_counts_up_to_and_including_its_bound)
{
    struct stats_histogram *histogram = &slot->counters.handler;
    for (size_t i = 0; i < STATS_BUCKETS; i++) {
        stats_observe(histogram, i == 0 ? 0 : stats_bucket_bound_ns(i - 1) + 1);
        stats_observe(histogram, stats_bucket_bound_ns(i));
        ck_assert_uint_eq(stats_get(&histogram->buckets[i]), 2);
    }
}
END_TEST

START_TEST(every_duration_is_within_the_bounds_of_its_bucket)
{
    for (uint64_t ns = 1; ns < 200 * NS_PER_S; ns += ns / 1000 + 1) {
        size_t bucket = stats_bucket_of(ns);
        ck_assert(ns <= stats_bucket_bound_ns(bucket) &&
                  (bucket == 0 || ns > stats_bucket_bound_ns(bucket - 1)));
    }
}
END_TEST

START_TEST(no_bucket_is_more_than_a_tenth_wide)
{
    for (size_t i = 1; i < STATS_BUCKETS - 1; i++)
        ck_assert_uint_le(stats_bucket_bound_ns(i) * 10, stats_bucket_bound_ns(i - 1) * 11);
    ck_assert_uint_eq(stats_bucket_bound_ns(STATS_BUCKETS - 2), 100 * NS_PER_S);
}
END_TEST

START_TEST(a_worker_counts_on_from_the_dead_one_in_its_slot)
{
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        stats_enter(slot);
        stats_add(&slot->counters.requests, 5);
        stats_set(&slot->gauges.connections, 3);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    ck_assert_uint_eq(total(SNAPSHOT_CONNECTIONS), 3);

    struct snapshot_worker worker;
    stats_release(stats, slot);
    ck_assert(!snapshot_take_worker(&worker, slot));
    ck_assert_uint_eq(total(SNAPSHOT_CONNECTIONS), 0);

    ck_assert_ptr_eq(stats_claim(stats), slot);
    stats_enter(slot);
    stats_add(&slot->counters.requests, 2);
    ck_assert(snapshot_take_worker(&worker, slot));
    ck_assert_uint_eq(worker.values[SNAPSHOT_REQUESTS], 2);
    ck_assert_uint_eq(total(SNAPSHOT_REQUESTS), 7);
}
END_TEST

START_TEST(slots_run_out_until_one_is_released)
{
    for (size_t i = 1; i < STATS_MAX_SLOTS; i++)
        ck_assert_ptr_eq(stats_claim(stats), stats_slot_at(stats, i));
    ck_assert_ptr_null(stats_claim(stats));
    stats_release(stats, slot);
    ck_assert_ptr_eq(stats_claim(stats), slot);
    ck_assert_uint_eq(stats_slot_count(stats), STATS_MAX_SLOTS);
}
END_TEST

START_TEST(an_item_that_starts_before_it_is_counted_leaves_the_queue_empty)
{
    stats_set(&slot->gauges.started, 1);
    ck_assert_uint_eq(total(SNAPSHOT_QUEUE_DEPTH), 0);
    ck_assert_uint_eq(total(SNAPSHOT_THREADS_IDLE), 0);
}
END_TEST

START_TEST(waste_adds_up_and_the_strictest_bound_is_shown)
{
    struct stats_slot *slots[] = {slot, stats_claim(stats), stats_claim(stats)};
    static const uint64_t bounds[] = {40, 30, 0};
    struct snapshot snapshot;

    for (size_t i = 0; i < 3; i++) {
        stats_add(&slots[i]->counters.wasted_ns, 5);
        stats_set(&slots[i]->gauges.learned_bound, bounds[i]);
    }
    snapshot_take(&snapshot, stats);
    ck_assert_uint_eq(snapshot.values[SNAPSHOT_WASTED_NS], 15);
    ck_assert_uint_eq(snapshot.learned_bound, 30);
}
END_TEST

START_TEST(a_wait_lasts_until_the_write_that_it_found_is_counted)
{
    struct stats_slot *second = stats_claim(stats);
    struct snapshot_wait wait = {0};

    ck_assert(snapshot_is_current(&(struct snapshot_wait){0}, stats));
    stats_mark_send(&slot->gauges);
    stats_mark_send(&second->gauges);
    ck_assert(!snapshot_is_current(&wait, stats));
    stats_mark_send(&slot->gauges);
    stats_mark_send(&slot->gauges); /* a later write is not waited for */
    ck_assert(!snapshot_is_current(&wait, stats));
    stats_set(&second->gauges.suspended, 1);
    ck_assert(snapshot_is_current(&wait, stats));
}
END_TEST

START_TEST(seconds_are_exact_and_short)
{
    static const struct {
        uint64_t ns;
        const char *text;
    } cases[] = {
        {0, "0"},
        {1, "0.000000001"},
        {25 * NS_PER_MS, "0.025"},
        {100 * NS_PER_S, "100"},
        {UINT64_MAX, "18446744073.709551615"},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        struct snapshot_seconds seconds = snapshot_seconds(cases[i].ns);
        ck_assert_str_eq(seconds.text, cases[i].text);
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("stats", &tests);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_bucket_counts_up_to_and_including_its_bound);
    tcase_add_test(tests, every_duration_is_within_the_bounds_of_its_bucket);
    tcase_add_test(tests, no_bucket_is_more_than_a_tenth_wide);
    tcase_add_test(tests, a_worker_counts_on_from_the_dead_one_in_its_slot);
    tcase_add_test(tests, slots_run_out_until_one_is_released);
    tcase_add_test(tests, an_item_that_starts_before_it_is_counted_leaves_the_queue_empty);
    tcase_add_test(tests, waste_adds_up_and_the_strictest_bound_is_shown);
    tcase_add_test(tests, a_wait_lasts_until_the_write_that_it_found_is_counted);
    tcase_add_test(tests, seconds_are_exact_and_short);
    return suite;
}
