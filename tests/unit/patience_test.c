/* --queue-target auto, on a simulated clock: seeded random arrivals at a queue without a bound. */
#include <math.h>
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/work/patience.h"
#include "tests/unit/suite.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define THREADS 16
#define TICK_NS (500 * NS_PER_US)
#define FOREVER_NS (100000 * NS_PER_S)
#define QUEUE_SIZE (1 << 17)

struct crowd {
    double load; /* as a multiple of the capacity */
    uint64_t handler_ns;
    uint64_t patience_ns;
    double impatient;   /* their share; the others never leave */
    uint64_t spread_ns; /* each is more patient by up to this */
};

struct client {
    uint64_t arrived_ns;
    uint64_t leaves_ns;
    uint64_t started_ns; /* 0: this thread is free */
};

struct result {
    double goodput;
    unsigned refused;
};

static struct patience patience;
static uint64_t now_ns = NS_PER_S;
static struct client running[THREADS];
static struct client queue[QUEUE_SIZE];
static size_t head, tail;
static unsigned short seed[3] = {1, 2, 3};

static unsigned finish_runs(const struct crowd *crowd)
{
    unsigned served = 0;

    for (struct client *client = running; client < running + THREADS; client++) {
        if (client->started_ns == 0 || client->started_ns + crowd->handler_ns > now_ns)
            continue;
        uint64_t left_ns = client->leaves_ns < now_ns ? client->leaves_ns : 0;
        patience_note_run(&patience,
                          (struct patience_run){client->arrived_ns, client->started_ns, left_ns},
                          now_ns);
        served += left_ns == 0;
        client->started_ns = 0;
    }
    return served;
}

/* Returns how many were refused. */
static unsigned start_runs(void)
{
    unsigned refused = 0;
    size_t busy = 0;

    for (struct client *thread = running; thread < running + THREADS; thread++) {
        while (thread->started_ns == 0 && head < tail) {
            struct client next = queue[head++ % QUEUE_SIZE];
            bool expired = patience.limit_ns != 0 && now_ns - next.arrived_ns > patience.limit_ns;
            refused += expired;
            if (!expired && next.leaves_ns > now_ns)
                *thread = (struct client){next.arrived_ns, next.leaves_ns, now_ns};
        }
        busy += thread->started_ns != 0;
    }
    patience_note_load(&patience, busy + tail - head, THREADS, now_ns);
    return refused;
}

static struct result simulate(struct crowd crowd, uint64_t duration_ns)
{
    double gap_ns = (double)crowd.handler_ns / THREADS / crowd.load;
    double next_ns = (double)now_ns;
    unsigned served = 0;
    unsigned refused = 0;

    for (uint64_t end_ns = now_ns + duration_ns; now_ns < end_ns; now_ns += TICK_NS) {
        while (next_ns <= (double)now_ns) {
            uint64_t stay_ns =
                erand48(seed) < crowd.impatient
                    ? crowd.patience_ns + (uint64_t)(erand48(seed) * (double)crowd.spread_ns)
                    : FOREVER_NS;
            queue[tail++ % QUEUE_SIZE] = (struct client){now_ns, now_ns + stay_ns, 0};
            next_ns -= gap_ns * log(1 - erand48(seed));
        }
        if (tail - head >= QUEUE_SIZE)
            ck_abort_msg("the simulated queue is too short");
        served += finish_runs(&crowd);
        refused += start_runs();
    }
    return (struct result){
        (double)served * (double)crowd.handler_ns / THREADS / (double)duration_ns, refused};
}

static const struct crowd overloads[] = {
    {1.25, 20 * NS_PER_MS, 300 * NS_PER_MS, 1},
    {10, 20 * NS_PER_MS, 300 * NS_PER_MS, 1},
    {1.25, 100 * NS_PER_MS, NS_PER_S, 1},
    {3, 100 * NS_PER_MS, NS_PER_S, 1},
    {10, 100 * NS_PER_MS, 3 * NS_PER_S, 1},
    {3, 600 * NS_PER_MS, NS_PER_S, 1},
    {3, 100 * NS_PER_MS, NS_PER_S, 0.9},
    {3, 200 * NS_PER_MS, 300 * NS_PER_MS, 1},
    {3, 100 * NS_PER_MS, 200 * NS_PER_MS, 1, 1800 * NS_PER_MS},
    {1.5, 50 * NS_PER_MS, 500 * NS_PER_MS, 1, NS_PER_S},
};

START_TEST(an_overload_of_impatient_clients_keeps_the_threads_useful)
{
    simulate(overloads[_i], 3 * overloads[_i].patience_ns);
    ck_assert_double_ge(simulate(overloads[_i], 60 * NS_PER_S).goodput, 0.9);
}
END_TEST

START_TEST(a_few_impatient_clients_get_nobody_refused)
{
    static const uint64_t patiences_ms[] = {5, 25, 40, 100};
    struct crowd crowd = {0.97, 20 * NS_PER_MS, patiences_ms[_i] * NS_PER_MS, 0.05};

    ck_assert_uint_eq(simulate(crowd, 100 * NS_PER_S).refused, 0);
}
END_TEST

START_TEST(clients_that_no_limit_could_save_teach_nothing)
{
    simulate((struct crowd){3, 100 * NS_PER_MS, 50 * NS_PER_MS, 1}, 10 * NS_PER_S);
    ck_assert_uint_eq(patience.limit_ns, 0);
}
END_TEST

START_TEST(the_limit_is_forgotten_when_the_overload_ends)
{
    simulate(overloads[3], 5 * NS_PER_S);
    ck_assert_uint_gt(patience.limit_ns, 0);
    simulate((struct crowd){0.1, 100 * NS_PER_MS, NS_PER_S, 1}, 2 * NS_PER_S);
    ck_assert_uint_eq(patience.limit_ns, 0);
}
END_TEST

START_TEST(the_limit_grows_when_clients_become_patient)
{
    simulate(overloads[3], 5 * NS_PER_S);
    ck_assert_uint_lt(patience.limit_ns, NS_PER_S);
    simulate((struct crowd){3, 100 * NS_PER_MS, 0, 0}, 45 * NS_PER_S);
    ck_assert_uint_gt(patience.limit_ns, 4 * NS_PER_S);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("patience", &tests);

    tcase_add_loop_test(tests, an_overload_of_impatient_clients_keeps_the_threads_useful, 0,
                        ARRAY_SIZE(overloads));
    tcase_add_loop_test(tests, a_few_impatient_clients_get_nobody_refused, 0, 4);
    tcase_add_test(tests, clients_that_no_limit_could_save_teach_nothing);
    tcase_add_test(tests, the_limit_is_forgotten_when_the_overload_ends);
    tcase_add_test(tests, the_limit_grows_when_clients_become_patient);
    return suite;
}
