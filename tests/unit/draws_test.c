/* Each distribution, on seeded draws. Every tolerance is over four standard errors. */
#include <math.h>
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/endpoints/script/draws.h"
#include "server/endpoints/shared/random.h"
#include "tests/unit/suite.h"

#define DRAWS 100000
#define SEED 1

static struct choice room[8];
static double drawn_ms[DRAWS];

static void draw_capped(const char *text, uint64_t cap_ns)
{
    struct latency latency = {.points.items = room};

    ck_assert_pstr_eq(latency_parse(span_of(text), &latency), NULL);
    for (size_t i = 0; i < DRAWS; i++)
        drawn_ms[i] = (double)latency_draw(&latency, random_at(SEED, i), cap_ns) / NS_PER_MS;
}

static void draw(const char *text)
{
    draw_capped(text, INT64_MAX);
}

static double share_up_to(double ms)
{
    size_t count = 0;

    for (size_t i = 0; i < DRAWS; i++)
        count += drawn_ms[i] <= ms;
    return (double)count / DRAWS;
}

#define assert_share(ms, share) \
    ck_assert_double_eq_tol(share_up_to(ms), share, 4.5 * sqrt((share) * (1 - (share)) / DRAWS))

static void assert_within(double least_ms, double most_ms)
{
    ck_assert_double_eq(share_up_to(nextafter(least_ms, -1)), 0);
    ck_assert_double_eq(share_up_to(most_ms), 1);
}

START_TEST(fixed)
{
    draw("20ms");
    assert_within(20, 20);
}
END_TEST

START_TEST(uniform)
{
    draw("10ms..30ms");
    assert_within(10, 30);
    for (int ms = 11; ms < 30; ms++)
        assert_share(ms, (ms - 10) / 20.0);
}
END_TEST

START_TEST(weighted)
{
    draw("1ms:0,20ms:8.5,50ms:.5,200ms,1s:0");
    assert_within(20, 200);
    assert_share(20, 0.85);
    assert_share(50, 0.9);
    assert_share(199, 0.9);
}
END_TEST

START_TEST(exponential)
{
    draw("exp:20ms");
    for (int ms = 5; ms <= 120; ms += 5)
        assert_share(ms, 1 - exp(-ms / 20.0));
}
END_TEST

START_TEST(log_normal)
{
    double sigma = log(300 / 20.0) / 2.326348; /* p99 is that many above the median */

    draw(_i == 0 ? "p50:20ms,p99:300ms" : "P1:1.333333ms, p50:20ms");
    assert_share(20, 0.5);
    assert_share(300, 0.99);
    assert_share(20 * exp(-sigma), 0.158655);
    assert_share(20 * exp(sigma), 0.841345);
    assert_share(20 * exp(3 * sigma), 0.998650);
}
END_TEST

START_TEST(each_of_many_percentiles_is_met)
{
    draw("p10:9ms,p50:10ms,p90:12ms,p99.9:2s");
    assert_share(9, 0.1);
    assert_share(10, 0.5);
    assert_share(12, 0.9);
    assert_share(2000, 0.999);
}
END_TEST

START_TEST(a_cap_takes_the_tail_and_leaves_the_rest)
{
    draw_capped("exp:20ms", 40 * NS_PER_MS);
    assert_within(0, 40);
    assert_share(39.999, 1 - exp(-2));
}
END_TEST

START_TEST(outcomes_follow_their_weights)
{
    struct choices outcomes = {.items = room};
    double shares[SCRIPT_OUTCOME_FAULT + 1] = {0};

    ck_assert_pstr_eq(script_outcome_parse_weighted(SPAN("200:97,500:0,429:2,reset:1"), &outcomes),
                      NULL);
    for (size_t i = 0; i < DRAWS; i++)
        shares[choices_pick(&outcomes, random_fraction_of(random_at(SEED, i)))] += 1.0 / DRAWS;
    ck_assert_double_eq_tol(shares[200], 0.97, 0.0025);
    ck_assert_double_eq_tol(shares[429], 0.02, 0.002);
    ck_assert_double_eq_tol(shares[SCRIPT_OUTCOME_RESET], 0.01, 0.0015);
    ck_assert_double_eq(shares[500], 0);
}
END_TEST

static const char *const malformed[] = {
    "..",          "1..",        "..1",          "1..2..3",     "10..30ms",     "exp:",
    "exp:1,2",     "p0:1,p50:2", "p50:1,p100:2", "p50:0,p99:1", "p50:2,p99:1",  "p99:1,p50:2",
    "p50:1,p50:2", "p50:1,99:2", "1:0,2:0",      "1,",          "p50:1,p99:2,",
};

START_TEST(malformed_times_are_refused)
{
    struct latency latency = {.points.items = room};

    ck_assert_ptr_nonnull(latency_parse(span_of(malformed[_i]), &latency));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("draws", &tests);

    tcase_add_test(tests, fixed);
    tcase_add_test(tests, uniform);
    tcase_add_test(tests, weighted);
    tcase_add_test(tests, exponential);
    tcase_add_loop_test(tests, log_normal, 0, 2);
    tcase_add_test(tests, each_of_many_percentiles_is_met);
    tcase_add_test(tests, a_cap_takes_the_tail_and_leaves_the_rest);
    tcase_add_test(tests, outcomes_follow_their_weights);
    tcase_add_loop_test(tests, malformed_times_are_refused, 0,
                        sizeof malformed / sizeof *malformed);
    return suite;
}
