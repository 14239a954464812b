/* The loop's timers, beside an array that says when each is due. */
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/work/alarm.h"
#include "tests/unit/suite.h"

static struct alarms all;
static struct alarm alarms[200];
static uint64_t due_ns[ARRAY_SIZE(alarms)];
static uint64_t last_due_ns;
static unsigned short seed[3] = {1, 2, 3};
static int mistakes;
static int rings;

static size_t pick(size_t count)
{
    return (size_t)nrand48(seed) % count;
}

static void change_one(uint64_t now_ns)
{
    size_t i = pick(ARRAY_SIZE(alarms));
    uint64_t wanted_ns = now_ns + 1 + pick(1000);

    if (pick(4) == 0) {
        alarm_cancel(&alarms[i]);
        due_ns[i] = ALARM_NEVER;
    } else {
        alarm_set(&alarms[i], wanted_ns);
        due_ns[i] = MIN(due_ns[i], wanted_ns);
    }
}

static void check_and_change(struct alarm *alarm, uint64_t now_ns)
{
    uint64_t *due = &due_ns[alarm - alarms];

    mistakes += *due > now_ns || *due < last_due_ns;
    last_due_ns = *due;
    *due = ALARM_NEVER;
    rings++;
    change_one(now_ns);
}

START_TEST(each_rings_once_and_in_order_whatever_is_set_or_cancelled)
{
    for (size_t i = 0; i < ARRAY_SIZE(alarms); i++) {
        alarm_open(&alarms[i], &all, check_and_change);
        due_ns[i] = ALARM_NEVER;
    }
    for (uint64_t now_ns = 1; now_ns < 50000; now_ns += pick(20)) {
        alarms_ring(&all, now_ns);
        for (int changes = 0; changes < 5; changes++)
            change_one(now_ns);
        for (size_t i = 0; i < ARRAY_SIZE(alarms); i++)
            mistakes +=
                due_ns[i] <= now_ns || alarm_is_set(&alarms[i]) != (due_ns[i] != ALARM_NEVER);
    }
    ck_assert_int_eq(mistakes, 0);
    ck_assert_int_gt(rings, 5000);
}
END_TEST

static void set_again(struct alarm *alarm, uint64_t now_ns)
{
    (void)now_ns;
    rings++;
    alarm_set(alarm, 0);
}

START_TEST(one_that_sets_itself_for_the_past_waits_for_the_next_pass)
{
    alarm_open(&alarms[0], &all, set_again);
    alarm_set(&alarms[0], 0);
    for (int pass = 1; pass <= 3; pass++) {
        alarms_ring(&all, (uint64_t)pass);
        ck_assert_int_eq(rings, pass);
    }
}
END_TEST

static void count(struct alarm *alarm, uint64_t now_ns)
{
    (void)alarm;
    (void)now_ns;
    rings++;
}

/* Check's own timeout ends a sleep that nothing wakes. */
START_TEST(the_earliest_wakes_the_loop)
{
    struct event_base *base = event_base_new();

    ck_assert_int_eq(alarms_open(&all, base), 0);
    for (size_t i = 0; i < 3; i++)
        alarm_open(&alarms[i], &all, count);
    alarm_set(&alarms[0], clock_now_ns() + 3600 * NS_PER_S);
    alarms_prepare_sleep(&all);
    alarm_set(&alarms[1], clock_now_ns() + NS_PER_MS);
    alarm_set(&alarms[2], clock_now_ns() + 5 * NS_PER_MS);
    for (int sleeps = 0; sleeps < 2 && rings < 2; sleeps++) {
        alarms_prepare_sleep(&all);
        event_base_loop(base, EVLOOP_ONCE);
        alarms_ring(&all, clock_now_ns());
    }
    ck_assert_int_eq(rings, 2);
    alarms_close(&all);
    event_base_free(base);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("alarm", each_rings_once_and_in_order_whatever_is_set_or_cancelled,
                    one_that_sets_itself_for_the_past_waits_for_the_next_pass,
                    the_earliest_wakes_the_loop);
}
