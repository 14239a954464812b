/* Creating, waiting for, shutting down and destroying a pool. */
#include <sched.h>
#include <signal.h>

#include "tests/unit/pool_fixture.h"

START_TEST(bad_sizes_are_refused)
{
    ASSERT_RETURNS(tpool_init(0, 1, TPOOL_BLOCK), NULL, EINVAL);
    ASSERT_RETURNS(tpool_init(1, -1, TPOOL_BLOCK), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(NULL), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(&(tpool_options_t){.threads = 1}), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(OPTIONS(.threads = -1)), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(OPTIONS(.threads = 1, .min_threads = 2)), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(OPTIONS(.min_threads = -1)), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(OPTIONS(.idle_ms = -1)), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(OPTIONS(.when_full = 2)), NULL, EINVAL);
    ASSERT_RETURNS(tpool_create(OPTIONS(.stack_size = 1)), NULL, EINVAL);
}
END_TEST

START_TEST(default_is_a_thread_for_each_cpu)
{
    cpu_set_t cpus;
    tpool_options_t options = TPOOL_OPTIONS_INIT;
    ASSERT_OK(sched_getaffinity(0, sizeof(cpus), &cpus));
    create(&options);
    ck_assert_uint_eq(stats().threads, CPU_COUNT(&cpus));
    finish();
}
END_TEST

START_TEST(options_of_a_later_release_work_while_unused)
{
    struct {
        tpool_options_t known;
        long added_later;
    } options = {{.size = sizeof(options), .threads = 1}, 1};

    ASSERT_RETURNS(tpool_create(&options.known), NULL, EINVAL);
    options.added_later = 0;
    create(&options.known);
    finish();
}
END_TEST

static void check_thread(void *unused)
{
    char name[16];
    size_t stack_size;
    pthread_attr_t attributes;
    sigset_t blocked;

    pthread_getname_np(pthread_self(), name, sizeof(name));
    ck_assert_str_eq(name, "a-name-that-is-");
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &stack_size);
    pthread_attr_destroy(&attributes);
    ck_assert_uint_ge(stack_size, 40 << 20);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    ck_assert(sigismember(&blocked, SIGTERM) && !sigismember(&blocked, SIGSEGV));
    count(unused);
}

START_TEST(threads_have_their_name_stack_and_signal_mask)
{
    sigset_t blocked;
    create(OPTIONS(.threads = 1, .name = "a-name-that-is-too-long", .stack_size = 40 << 20));
    ASSERT_OK(tpool_add_work(pool, check_thread, NULL));
    finish();
    ck_assert_int_eq(tasks_run, 1);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    ck_assert(!sigismember(&blocked, SIGTERM));
}
END_TEST

START_TEST(destroy_straight_after_init)
{
    for (int round = 0; round < 200; round++)
        ASSERT_OK(tpool_destroy(tpool_init(1 + round % 4, round % 3, TPOOL_BLOCK), round % 2));
}
END_TEST

static void count_drop(tpool_task_t task, void *dropped)
{
    ck_assert(task.routine == count);
    ++*(int *)dropped;
    gate_is_open = true;
}

START_TEST(destroy_without_finish_drops_what_waits)
{
    int dropped = 0;
    create(OPTIONS(.threads = 2, .queue = 50, .drop = count_drop, .context = &dropped));
    fill_pool();
    ASSERT_OK(tpool_destroy(pool, 0));
    ck_assert_int_eq(dropped, 50);
    ck_assert_int_eq(tasks_run, 0);
}
END_TEST

static int destroy_dropping(void)
{
    return tpool_destroy(pool, 0);
}

static int destroy_finishing(void)
{
    return tpool_destroy(pool, 1);
}

START_TEST(destroy_releases_blocked_adds)
{
    for (int round = 0; round < 20; round++) {
        struct caller adders[4];
        struct caller destroyer;
        gate_is_open = false;
        tasks_run = 0;
        pool = tpool_init(1, 2, TPOOL_BLOCK);
        fill_pool();
        block_adders(adders, 4);

        start_caller(&destroyer, round % 2 ? destroy_finishing : destroy_dropping);
        /* After the first refusal, the rest race the freeing of the pool. */
        ck_assert_int_eq(join_caller(&adders[0]), ESHUTDOWN);
        gate_is_open = true;
        for (int i = 1; i < 4; i++)
            ck_assert_int_eq(join_caller(&adders[i]), ESHUTDOWN);
        ASSERT_OK(join_caller(&destroyer));
        ck_assert_int_eq(tasks_run, round % 2 ? 2 : 0);
    }
}
END_TEST

START_TEST(shutdown_refuses_adds_and_keeps_what_was_accepted)
{
    struct caller adder;
    pool = tpool_init(1, 2, TPOOL_BLOCK);
    fill_pool();
    block_adders(&adder, 1);

    ASSERT_OK(tpool_shutdown(pool));
    ASSERT_OK(tpool_shutdown(pool));
    ck_assert_int_eq(join_caller(&adder), ESHUTDOWN);
    ASSERT_FAILS(tpool_try_add(pool, count, NULL), ESHUTDOWN);
    ASSERT_FAILS(tpool_resize(pool, 4, 4), ESHUTDOWN);
    finish();
    ck_assert_int_eq(tasks_run, 2);
}
END_TEST

static void wait_for_own_pool(void *unused)
{
    ASSERT_FAILS(tpool_wait(pool, TPOOL_FOREVER), EDEADLK);
    ASSERT_FAILS(tpool_destroy(pool, 0), EDEADLK);
    ASSERT_OK(tpool_try_add(pool, count, unused));
}

START_TEST(task_cannot_wait_for_or_destroy_its_pool)
{
    pool = tpool_init(1, 1, TPOOL_BLOCK);
    ASSERT_OK(tpool_add_work(pool, wait_for_own_pool, NULL));
    ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
    ck_assert_int_eq(tasks_run, 1);
    finish();
}
END_TEST

static void use_other_pool(void *other)
{
    ASSERT_FAILS(tpool_timed_add(pool, count, NULL, 1), ETIMEDOUT);
    ASSERT_FAILS(tpool_wait(pool, 1), ETIMEDOUT);
    count(other);
}

START_TEST(two_pools_share_nothing)
{
    pool = tpool_init(1, 0, TPOOL_BLOCK);
    fill_pool();
    tpool_t *other = tpool_init(1, 0, TPOOL_BLOCK);
    ASSERT_OK(tpool_add_work(other, use_other_pool, NULL));
    ASSERT_OK(tpool_destroy(other, 1));
    ck_assert_int_eq(tasks_run, 1);
    ck_assert_uint_eq(stats().accepted, 1);

    gate_is_open = true;
    ASSERT_OK(add_count());
    finish();
    ck_assert_int_eq(tasks_run, 2);
}
END_TEST

static pthread_t waiting_thread;
static atomic_int signals_caught;

static void catch_signal(int number)
{
    (void)number;
    signals_caught++;
}

static int pester(void)
{
    AWAIT(pthread_kill(waiting_thread, SIGUSR1) != 0 || gate_is_open);
    return 0;
}

START_TEST(signals_do_not_cut_a_wait_short)
{
    struct caller pest;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = catch_signal}, NULL);
    pool = tpool_init(1, 0, TPOOL_BLOCK);
    fill_pool();
    waiting_thread = pthread_self();
    start_caller(&pest, pester);

    while (signals_caught < 50) {
        long long start_ms = monotonic_ms();
        ASSERT_FAILS(tpool_timed_add(pool, count, NULL, 20), ETIMEDOUT);
        ASSERT_FAILS(tpool_wait(pool, 20), ETIMEDOUT);
        ck_assert_int_ge(monotonic_ms() - start_ms, 40);
    }
    finish();
    join_caller(&pest);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("pool: life", bad_sizes_are_refused, default_is_a_thread_for_each_cpu,
                    options_of_a_later_release_work_while_unused,
                    threads_have_their_name_stack_and_signal_mask, destroy_straight_after_init,
                    destroy_without_finish_drops_what_waits, destroy_releases_blocked_adds,
                    shutdown_refuses_adds_and_keeps_what_was_accepted,
                    task_cannot_wait_for_or_destroy_its_pool, two_pools_share_nothing,
                    signals_do_not_cut_a_wait_short);
}
