/* Adding: the bound, the order, waiting for room, batches and taking back. */
#include <limits.h>

#include "tests/unit/pool_fixture.h"

static char places[20000];

static void count_if_in_order(void *place)
{
    if (place == &places[tasks_run])
        tasks_run++;
}

static const tpool_task_t *batch_in_order(void)
{
    static tpool_task_t tasks[sizeof(places)];
    for (size_t i = 0; i < sizeof(places); i++)
        tasks[i] = (tpool_task_t){count_if_in_order, &places[i]};
    return tasks;
}

START_TEST(full_pool_refuses_work)
{
    pool = tpool_init(2, 3, TPOOL_REJECT);
    fill_pool();
    ASSERT_FAILS(tpool_add_work(pool, count, NULL), EAGAIN);

    tpool_stats_t full = stats();
    ck_assert_uint_eq(full.running, 2);
    ck_assert_uint_eq(full.waiting, 3);
    ck_assert_uint_eq(full.accepted, 5);
    ck_assert_uint_eq(full.rejected, 1);
    ck_assert_uint_eq(full.completed, 0);
    finish();
    ck_assert_int_eq(tasks_run, 3);
}
END_TEST

START_TEST(idle_threads_count_as_room)
{
    pool = tpool_init(8, 0, TPOOL_REJECT);
    hold_every_thread();
    ASSERT_FAILS(tpool_add_work(pool, count, NULL), EAGAIN);
    finish();
}
END_TEST

START_TEST(order_survives_the_growth_of_the_ring)
{
    pool = tpool_init(1, INT_MAX, TPOOL_REJECT);
    hold_every_thread();
    int failures = 0;
    for (size_t i = 0; i < sizeof(places); i++)
        failures |= tpool_add_work(pool, count_if_in_order, &places[i]);
    ASSERT_OK(failures);
    finish();
    ck_assert_int_eq(tasks_run, sizeof(places));
}
END_TEST

START_TEST(blocked_adds_go_on_when_there_is_room)
{
    struct caller adders[5];
    pool = tpool_init(1, 1, TPOOL_BLOCK);
    fill_pool();
    block_adders(adders, 5);
    ck_assert_uint_eq(stats().accepted, 2);

    gate_is_open = true;
    for (int i = 0; i < 5; i++)
        ASSERT_OK(join_caller(&adders[i]));
    finish();
    ck_assert_int_eq(tasks_run, 6);
}
END_TEST

START_TEST(blocked_adds_go_on_in_order_of_arrival)
{
    struct caller adders[4];
    pool = tpool_init(1, 1, TPOOL_BLOCK);
    fill_pool();
    block_adders(adders, 4);

    for (size_t i = 0; i < 4; i++) {
        ASSERT_OK(tpool_take_back_if(pool, NULL));
        ASSERT_OK(join_caller(&adders[i]));
        ck_assert_uint_eq(stats().blocked, 3 - i);
    }
    finish();
}
END_TEST

static int add_with_long_timeout(void)
{
    return tpool_timed_add(pool, count, NULL, INT64_MAX);
}

START_TEST(try_and_timed_adds_ignore_the_mode)
{
    for (int mode = TPOOL_BLOCK; mode <= TPOOL_REJECT; mode++) {
        gate_is_open = false;
        pool = tpool_init(1, 0, mode);
        fill_pool();
        ASSERT_FAILS(tpool_try_add(pool, count, NULL), EAGAIN);
        ASSERT_FAILS(tpool_timed_add(pool, count, NULL, 0), ETIMEDOUT);
        long long start_ms = monotonic_ms();
        ASSERT_FAILS(tpool_timed_add(pool, count, NULL, 20), ETIMEDOUT);
        ck_assert_int_ge(monotonic_ms() - start_ms, 20);

        struct caller adder;
        start_caller(&adder, add_with_long_timeout);
        AWAIT(stats().blocked == 1);
        gate_is_open = true;
        ASSERT_OK(join_caller(&adder));
        finish();
    }
    ck_assert_int_eq(tasks_run, 2);
}
END_TEST

START_TEST(batch_accepts_the_prefix_that_fits)
{
    pool = tpool_init(1, 4, TPOOL_BLOCK);
    hold_every_thread();
    ck_assert_uint_eq(tpool_try_add_batch(pool, NULL, 0), 0);
    ASSERT_RETURNS(tpool_try_add_batch(pool, batch_in_order(), 10), 4, EAGAIN);
    ck_assert_uint_eq(stats().rejected, 6);
    finish();
    ck_assert_int_eq(tasks_run, 4);
}
END_TEST

START_TEST(brief_tasks_around_a_meeting_do_not_hold_it_up)
{
    const tpool_task_t brief[] = {{count, NULL}, {count, NULL}};
    pthread_barrier_t barrier;
    int failures = pthread_barrier_init(&barrier, NULL, 3);

    create(OPTIONS(.threads = 3, .queue = 8, .no_spin = 1));
    for (int round = 0; round < 500; round++) {
        for (int party = 0; party < 3; party++) {
            failures |= tpool_try_add_brief(pool, brief, 2) != 2;
            failures |= tpool_add_work(pool, meet, &barrier);
        }
        failures |= tpool_try_add_brief(pool, brief, 2) != 2;
        failures |= tpool_wait(pool, TPOOL_FOREVER);
    }
    ASSERT_OK(failures);
    finish();
    ck_assert_int_eq(tasks_run, 4000);
    pthread_barrier_destroy(&barrier);
}
END_TEST

START_TEST(spreading_gives_threads_to_tasks_that_only_seemed_brief)
{
    pthread_barrier_t barrier;
    const tpool_task_t parties[] = {{meet, &barrier}, {meet, &barrier}, {meet, &barrier}};
    int failures = pthread_barrier_init(&barrier, NULL, 3);

    create(OPTIONS(.threads = 3, .no_spin = 1));
    for (int round = 0; round < 200; round++) {
        failures |= tpool_try_add_brief(pool, parties, 3) != 3;
        failures |= tpool_spread(pool);
        failures |= tpool_wait(pool, TPOOL_FOREVER);
    }
    ASSERT_OK(failures);
    ASSERT_FAILS(tpool_spread(NULL), EINVAL);
    finish();
    pthread_barrier_destroy(&barrier);
}
END_TEST

static atomic_int threads_awake;
static atomic_bool two_were_awake;

static int stay_until_gate_opens(void *looks)
{
    two_were_awake |= ++threads_awake > 1;
    usleep(50);
    threads_awake--;
    ++*(atomic_int *)looks;
    return !gate_is_open;
}

START_TEST(one_idle_thread_stays_awake_while_the_hook_asks)
{
    atomic_int looks = 0;

    create(
        OPTIONS(.threads = 1, .queue = 1, .stay_awake = stay_until_gate_opens, .context = &looks));
    AWAIT(looks > 10);
    ASSERT_OK(tpool_resize(pool, 3, 8));
    for (int round = 0; round < 20; round++) {
        ck_assert_uint_eq(tpool_add_batch(pool, (tpool_task_t[]){{count, NULL}, {count, NULL}}, 2),
                          2);
        ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
    }
    finish();
    ck_assert(tasks_run == 40 && !two_were_awake);
}
END_TEST

START_TEST(blocking_batch_may_be_longer_than_the_pool)
{
    pool = tpool_init(1, 7, TPOOL_BLOCK);
    ck_assert_uint_eq(tpool_add_batch(pool, batch_in_order(), 500), 500);
    finish();
    ck_assert_int_eq(tasks_run, 500);
}
END_TEST

START_TEST(taking_back_frees_the_oldest_place)
{
    tpool_task_t task;
    pool = tpool_init(1, 2, TPOOL_REJECT);
    hold_every_thread();
    ASSERT_FAILS(tpool_take_back(pool, &task), ENOENT);
    ASSERT_FAILS(tpool_take_back_if(pool, NULL), ENOENT);
    ck_assert_uint_eq(tpool_try_add_batch(pool, batch_in_order(), 2), 2);

    ASSERT_FAILS(tpool_take_back_if(pool, &places[1]), ENOENT);
    ASSERT_OK(tpool_take_back(pool, &task));
    ck_assert(task.routine == count_if_in_order && task.arg == &places[0]);
    ASSERT_OK(tpool_add_work(pool, count, NULL));
    ASSERT_OK(tpool_take_back_if(pool, &places[1]));
    ck_assert_uint_eq(stats().taken_back, 2);
    ck_assert_uint_eq(stats().completed, 0);
    finish();
    ck_assert_int_eq(tasks_run, 1);
}
END_TEST

static void add_self(void *error)
{
    tasks_run++;
    if (tpool_add_work(pool, add_self, error) != 0)
        *(int *)error = errno;
}

START_TEST(task_adding_to_its_full_pool_runs_the_work_64_deep)
{
    int error = 0;
    pool = tpool_init(1, 0, TPOOL_BLOCK);
    ASSERT_OK(tpool_add_work(pool, add_self, &error));
    ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
    ck_assert_int_eq(tasks_run, 1 + 64);
    ck_assert_int_eq(error, EDEADLK);
    ck_assert_uint_eq(stats().completed, 1 + 64);
    finish();
}
END_TEST

START_TEST(task_adding_to_its_full_rejecting_pool_is_refused)
{
    int error = 0;
    pool = tpool_init(1, 0, TPOOL_REJECT);
    ASSERT_OK(tpool_add_work(pool, add_self, &error));
    ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
    ck_assert_int_eq(tasks_run, 1);
    ck_assert_int_eq(error, EAGAIN);
    finish();
}
END_TEST

START_TEST(null_arguments_are_refused)
{
    const tpool_task_t tasks[] = {{count, NULL}, {NULL, NULL}, {count, NULL}};
    pool = tpool_init(1, 8, TPOOL_BLOCK);
    ASSERT_FAILS(tpool_add_work(NULL, count, NULL), EINVAL);
    ASSERT_FAILS(tpool_add_work(pool, NULL, NULL), EINVAL);
    ASSERT_RETURNS(tpool_add_batch(NULL, tasks, 1), 0, EINVAL);
    ASSERT_RETURNS(tpool_add_batch(pool, NULL, 1), 0, EINVAL);
    ASSERT_RETURNS(tpool_add_batch(pool, tasks, 3), 1, EINVAL);
    ASSERT_FAILS(tpool_take_back(pool, NULL), EINVAL);
    ASSERT_FAILS(tpool_take_back_if(NULL, NULL), EINVAL);
    ASSERT_FAILS(tpool_wait(NULL, 0), EINVAL);
    ASSERT_FAILS(tpool_stats(pool, NULL), EINVAL);
    ASSERT_FAILS(tpool_resize(NULL, 1, 1), EINVAL);
    ASSERT_FAILS(tpool_shutdown(NULL), EINVAL);
    ASSERT_FAILS(tpool_destroy(NULL, 1), EINVAL);
    finish();
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF(
        "pool: adding", full_pool_refuses_work, idle_threads_count_as_room,
        order_survives_the_growth_of_the_ring, blocked_adds_go_on_when_there_is_room,
        blocked_adds_go_on_in_order_of_arrival, try_and_timed_adds_ignore_the_mode,
        batch_accepts_the_prefix_that_fits, brief_tasks_around_a_meeting_do_not_hold_it_up,
        spreading_gives_threads_to_tasks_that_only_seemed_brief,
        one_idle_thread_stays_awake_while_the_hook_asks, blocking_batch_may_be_longer_than_the_pool,
        taking_back_frees_the_oldest_place, task_adding_to_its_full_pool_runs_the_work_64_deep,
        task_adding_to_its_full_rejecting_pool_is_refused, null_arguments_are_refused);
}
