/* Threads coming and going: retirement, growth, resizing and the hooks. */
#include "tests/unit/pool_fixture.h"

static atomic_int starts;
static atomic_int stops;
static atomic_int starts_allowed = 1000;
static _Thread_local bool has_started;

static int start_if_allowed(void *error)
{
    if (starts_allowed-- <= 0) {
        errno = error != NULL ? *(int *)error : 0;
        return -1;
    }
    has_started = true;
    starts++;
    return 0;
}

static void count_stop(void *unused)
{
    (void)unused;
    stops += has_started;
}

#define HOOKS .thread_start = start_if_allowed, .thread_stop = count_stop

START_TEST(idle_threads_retire_to_the_minimum_and_return)
{
    create(OPTIONS(.threads = 8, .min_threads = 3, .idle_ms = 1, HOOKS));
    ck_assert_int_eq(starts, 8);
    AWAIT(stops >= 5);
    ck_assert_uint_eq(stats().threads, 3);
    ck_assert_uint_eq(stats().threads_retired, 5);

    fill_pool();
    ck_assert_uint_ge(stats().threads_started, 13);
    ASSERT_FAILS(tpool_try_add(pool, count, NULL), EAGAIN);
    finish();
    ck_assert_int_eq(stops, starts);
}
END_TEST

/* Waking the threads in turn would give each a task well within its idle time. */
START_TEST(trickle_of_work_does_not_keep_threads_alive)
{
    create(OPTIONS(.threads = 20, .idle_ms = 200));
    hold_meeting(20);
    while (stats().threads > 2) {
        ASSERT_OK(add_count());
        ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
        usleep(1000);
    }
    finish();
}
END_TEST

START_TEST(one_task_at_a_time_starts_no_crowd)
{
    create(OPTIONS(.threads = 16, .idle_ms = 1));
    AWAIT(stats().threads == 1);
    ASSERT_OK(tpool_add_work(pool, wait_at_gate, NULL));
    AWAIT(stats().running == 1);
    ASSERT_OK(add_count());
    AWAIT(tasks_run == 1);
    ck_assert_uint_le(stats().threads_started, 16 + 4);
    finish();
}
END_TEST

START_TEST(resize_up_starts_waiting_tasks_and_admits_blocked_adds)
{
    struct caller adder;
    pool = tpool_init(1, 2, TPOOL_BLOCK);
    fill_pool();
    block_adders(&adder, 1);

    ASSERT_OK(tpool_resize(pool, 2, 2));
    ASSERT_OK(join_caller(&adder));
    AWAIT(tasks_run == 3);
    ck_assert_uint_eq(stats().threads, 2);
    finish();
}
END_TEST

START_TEST(resize_down_drops_nothing)
{
    pool = tpool_init(4, 4, TPOOL_REJECT);
    fill_pool();
    ASSERT_FAILS(tpool_resize(pool, 0, 0), EINVAL);
    ASSERT_FAILS(tpool_resize(pool, 1, -1), EINVAL);
    ASSERT_OK(tpool_resize(pool, 2, 0));
    ASSERT_OK(tpool_take_back_if(pool, NULL));
    ASSERT_FAILS(add_count(), EAGAIN);

    gate_is_open = true;
    AWAIT(stats().threads == 2 && tasks_run == 3);
    ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
    ASSERT_OK(tpool_resize(pool, 1, 0));
    AWAIT(stats().threads == 1);
    finish();
}
END_TEST

START_TEST(failed_start_hook_fails_creation)
{
    int error = EMFILE;
    starts_allowed = 2;
    ASSERT_RETURNS(tpool_create(OPTIONS(.threads = 4, HOOKS, .context = &error)), NULL, EMFILE);
    ck_assert_int_eq(stops, 2);
    ASSERT_RETURNS(tpool_create(OPTIONS(.threads = 1, HOOKS)), NULL, ECANCELED);
    ck_assert_int_eq(stops, 2);
}
END_TEST

START_TEST(later_failed_start_hook_leaves_the_work_to_the_others)
{
    starts_allowed = 3;
    create(OPTIONS(.threads = 3, .queue = 8, .idle_ms = 1, HOOKS));
    AWAIT(stops == 2);
    ASSERT_OK(tpool_add_work(pool, wait_at_gate, NULL));
    ASSERT_OK(add_count());
    AWAIT(stats().start_failures > 0);
    finish();
    ck_assert_int_eq(tasks_run, 1);
    ck_assert_int_eq(stops, 3);
}
END_TEST

static int refuse_the_second_and_third(void *unused)
{
    (void)unused;
    int number = ++starts;
    return number == 2 || number == 3;
}

START_TEST(thread_that_the_hook_refused_is_tried_again_unasked)
{
    create(OPTIONS(.threads = 1, .queue = 1, .thread_start = refuse_the_second_and_third));
    fill_pool();
    ASSERT_OK(tpool_resize(pool, 2, 1));
    AWAIT(tasks_run == 1);
    ck_assert_uint_eq(stats().start_failures, 2);
    finish();
}
END_TEST

static int start_slowly_after_four(void *unused)
{
    if (++starts > 4)
        wait_at_gate(unused);
    return 0;
}

START_TEST(slow_start_hooks_run_side_by_side_and_delay_no_other_thread)
{
    create(OPTIONS(.threads = 4, .idle_ms = 1, .thread_start = start_slowly_after_four));
    AWAIT(stats().threads == 1);

    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    const tpool_task_t tasks[] = {{meet, &barrier}, {count, NULL}, {count, NULL}, {count, NULL}};
    ck_assert_uint_eq(tpool_try_add_batch(pool, tasks, 4), 4);
    AWAIT(starts == 7);
    meet(&barrier);
    ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
    ck_assert_int_eq(tasks_run, 3);
    finish();
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("pool: threads", idle_threads_retire_to_the_minimum_and_return,
                    trickle_of_work_does_not_keep_threads_alive, one_task_at_a_time_starts_no_crowd,
                    resize_up_starts_waiting_tasks_and_admits_blocked_adds,
                    resize_down_drops_nothing, failed_start_hook_fails_creation,
                    later_failed_start_hook_leaves_the_work_to_the_others,
                    thread_that_the_hook_refused_is_tried_again_unasked,
                    slow_start_hooks_run_side_by_side_and_delay_no_other_thread);
}
