#include "server/base/clock.h"
#include "server/net/ration.h"
#include "tests/unit/suite.h"

#define STEP_NS (NS_PER_MS / 2)

static uint64_t time_ns = NS_PER_S;

static uint64_t now_ns(void)
{
    return time_ns;
}

/* A pass in which `waiting` handshakes want a step. Returns how many get it. */
static int run_pass(struct ration *ration, int waiting, uint64_t others_ns)
{
    int steps = 0;

    for (; steps < waiting && ration_has_time(ration); steps++)
        ration->spent_ns += STEP_NS;
    time_ns += ration->spent_ns + others_ns;
    ration_end_pass(ration, now_ns);
    return steps;
}

START_TEST(a_storm_alone_gets_a_millisecond_a_pass)
{
    struct ration ration = {0};

    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(run_pass(&ration, 1000, 0), 2);
}
END_TEST

START_TEST(beside_long_passes_handshakes_get_half_of_the_time)
{
    struct ration ration = {0};

    run_pass(&ration, 1000, 50 * NS_PER_MS);
    run_pass(&ration, 1000, 50 * NS_PER_MS);
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(run_pass(&ration, 1000, 50 * NS_PER_MS), 100);
}
END_TEST

START_TEST(a_pass_that_may_have_slept_earns_nothing)
{
    struct ration ration = {0};

    run_pass(&ration, 1, 10 * NS_PER_S);
    ck_assert_int_eq(run_pass(&ration, 1000, 10 * NS_PER_S), 2);
    ck_assert_int_eq(run_pass(&ration, 1000, 0), 2);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("ration", a_storm_alone_gets_a_millisecond_a_pass,
                    beside_long_passes_handshakes_get_half_of_the_time,
                    a_pass_that_may_have_slept_earns_nothing);
}
