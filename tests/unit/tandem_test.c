/* When the loop and a thread take turns on one CPU, and when items seem brief, by a clock of ours.
 */
#include <sched.h>

#include "server/work/brevity.h"
#include "server/work/tandem.h"
#include "tests/unit/suite.h"

#define SLICE_NS (3 * NS_PER_MS)

static struct tandem tandem;
static uint64_t now_ns = NS_PER_S;

static void pass(size_t count, bool is_brief, uint64_t pause_ns)
{
    now_ns += pause_ns;
    tandem_note_batch(&tandem, count, is_brief, now_ns);
    tandem_note_work(&tandem, now_ns);
}

static bool begins(void)
{
    for (int i = 0; i <= TANDEM_BATCHES; i++)
        pass(1, true, 0);
    return tandem_is_on(&tandem);
}

static void yield_for(uint64_t took_ns)
{
    tandem_note_yield(&tandem, now_ns, now_ns + took_ns);
    now_ns += took_ns;
}

START_TEST(it_begins_after_a_run_of_small_prompt_batches)
{
    tandem_note_work(&tandem, now_ns);
    for (int i = 0; i < TANDEM_BATCHES; i++) {
        ck_assert(!tandem_is_on(&tandem));
        pass(TANDEM_ITEMS, true, TANDEM_PAUSE_NS);
    }
    ck_assert(tandem_is_on(&tandem));
}
END_TEST

START_TEST(it_never_begins_with_large_slow_or_sparse_batches)
{
    for (int i = 0; i < 100; i++) {
        pass(TANDEM_ITEMS + (_i == 0), _i != 1, TANDEM_PAUSE_NS + (_i == 2));
        ck_assert(!tandem_is_on(&tandem));
    }
}
END_TEST

START_TEST(work_that_may_block_ends_it)
{
    ck_assert(begins());
    pass(1, false, 0);
    ck_assert(!tandem_is_on(&tandem) && !tandem_follow(&tandem));
}
END_TEST

START_TEST(a_pause_ends_it)
{
    ck_assert(begins());
    yield_for(TANDEM_PAUSE_NS);
    ck_assert(tandem_is_on(&tandem));
    yield_for(1);
    ck_assert(!tandem_is_on(&tandem));
}
END_TEST

START_TEST(beside_a_busy_process_it_rests)
{
    ck_assert(begins());
    yield_for(SLICE_NS);
    ck_assert(!tandem_is_on(&tandem));
    for (int i = 0; i < 3; i++) {
        ck_assert(begins());
        yield_for(SLICE_NS);
        now_ns += SLICE_NS * TANDEM_REST_FACTOR - 1;
        ck_assert(!begins());
        now_ns++;
    }
}
END_TEST

START_TEST(a_thread_that_follows_keeps_exactly_its_cpus)
{
    cpu_set_t before;
    cpu_set_t after;

    ck_assert_int_eq(sched_getaffinity(0, sizeof(before), &before), 0);
    if (_i == 1) {
        CPU_ZERO(&before);
        CPU_SET(sched_getcpu(), &before);
        ck_assert_int_eq(sched_setaffinity(0, sizeof(before), &before), 0);
    }
    tandem.until_ns = UINT64_MAX;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        tandem.cpu = cpu;
        ck_assert_int_eq(tandem_follow(&tandem), CPU_ISSET(cpu, &before));
    }
    ck_assert_int_eq(sched_getaffinity(0, sizeof(after), &after), 0);
    ck_assert(CPU_EQUAL(&before, &after));
}
END_TEST

static bool seems_brief_after(struct brevity *brevity, int count, uint64_t run_ns)
{
    while (count-- > 0)
        brevity_note_run(brevity, run_ns);
    return brevity_is_likely(brevity);
}

START_TEST(items_seem_brief_only_after_many_that_were)
{
    struct brevity brevity = {0};

    ck_assert(!seems_brief_after(&brevity, 10000, 6 * NS_PER_US));
    ck_assert(!seems_brief_after(&brevity, 49, NS_PER_US));
    ck_assert(seems_brief_after(&brevity, 1, NS_PER_US));
    ck_assert(seems_brief_after(&brevity, 10000, NS_PER_US));
    ck_assert(seems_brief_after(&brevity, 1, 50 * NS_PER_US));
    ck_assert(!seems_brief_after(&brevity, 1, NS_PER_MS));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("tandem", &tests);

    tcase_add_test(tests, it_begins_after_a_run_of_small_prompt_batches);
    tcase_add_loop_test(tests, it_never_begins_with_large_slow_or_sparse_batches, 0, 3);
    tcase_add_test(tests, work_that_may_block_ends_it);
    tcase_add_test(tests, a_pause_ends_it);
    tcase_add_test(tests, beside_a_busy_process_it_rests);
    tcase_add_loop_test(tests, a_thread_that_follows_keeps_exactly_its_cpus, 0, 2);
    tcase_add_test(tests, items_seem_brief_only_after_many_that_were);
    return suite;
}
