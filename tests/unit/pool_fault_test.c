/* The library under a system that fails it. The linker routes its calls through the wrappers. */
#include <limits.h>
#include <log.h>
#include <stdlib.h>

#include "tests/unit/pool_fixture.h"

enum {
    BLOCKS_MAX = 16
};

/* Check allocates too, so a test arms these only while it asserts nothing. */
static atomic_bool is_armed;
static atomic_int calls_until_failure;
static atomic_int injected_error;
static _Atomic(void *) blocks[BLOCKS_MAX];
static atomic_int threads_unjoined;
static atomic_bool refuses_threads;
static atomic_long wall_clock_step_s;

#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

static bool should_fail(int error)
{
    if (!is_armed || calls_until_failure-- != 0)
        return false;
    injected_error = error;
    errno = error;
    return true;
}

static void replace_block(void *old, void *new)
{
    for (int i = 0; i < BLOCKS_MAX; i++) {
        if (atomic_compare_exchange_strong(&blocks[i], &(void *){old}, new))
            return;
    }
}

static void *track(void *block)
{
    if (is_armed)
        replace_block(NULL, block);
    return block;
}

WRAP(void *, malloc, size_t size)
{
    return should_fail(ENOMEM) ? NULL : track(__real_malloc(size));
}

WRAP(void *, calloc, size_t items, size_t size)
{
    return should_fail(ENOMEM) ? NULL : track(__real_calloc(items, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return should_fail(ENOMEM) ? NULL : track(__real_aligned_alloc(alignment, size));
}

WRAP(void, free, void *block)
{
    replace_block(block, NULL);
    __real_free(block);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *arg)
{
    if (refuses_threads || should_fail(EAGAIN))
        return EAGAIN;
    threads_unjoined++;
    return __real_pthread_create(thread, attributes, run, arg);
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    threads_unjoined--;
    return __real_pthread_join(thread, result);
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *now)
{
    static atomic_long offset_s;
    int result = __real_clock_gettime(clock, now);
    if (clock == CLOCK_REALTIME)
        now->tv_sec += atomic_fetch_add(&offset_s, wall_clock_step_s);
    return result;
}

static void assert_nothing_leaked(void)
{
    for (int i = 0; i < BLOCKS_MAX; i++)
        ck_assert_ptr_null(blocks[i]);
    ck_assert_int_eq(threads_unjoined, 0);
}

/* Fails the first call of `scenario`, then the second, and so on. Returns how many it makes. */
static int fail_each_call_in_turn(int (*scenario)(void))
{
    for (int calls = 0;; calls++) {
        calls_until_failure = calls;
        is_armed = true;
        int error = scenario();
        is_armed = false;

        assert_nothing_leaked();
        if (calls_until_failure >= 0) {
            ASSERT_OK(error);
            return calls;
        }
        ck_assert_int_eq(error, injected_error);
    }
}

/* Returns the first errno, or -1 if a task that was accepted did not run. */
static int use_a_pool(void)
{
    pool = tpool_init(3, INT_MAX, TPOOL_REJECT);
    if (pool == NULL)
        return errno;

    gate_is_open = false;
    tasks_run = 0;
    for (int i = 0; i < 3; i++)
        tpool_add_work(pool, wait_at_gate, NULL);
    int accepted = 0;
    while (accepted < 10000 && add_count() == 0)
        accepted++;
    int error = accepted < 10000 ? errno : 0;
    gate_is_open = true;
    tpool_destroy(pool, 1);
    return tasks_run == accepted ? error : -1;
}

static int use_a_group(void)
{
    pool = tpool_init(1, 1, TPOOL_REJECT);
    if (pool == NULL)
        return errno;

    gate_is_open = false;
    tpool_add_work(pool, wait_at_gate, NULL);
    tpool_group_t *group = tpool_group_new(pool);
    bool is_done =
        group != NULL && tpool_group_add(group, count, NULL) == 0 && tpool_group_cancel(group) == 0;
    int error = is_done ? 0 : errno;
    gate_is_open = true;
    tpool_group_free(group);
    tpool_destroy(pool, 1);
    return error;
}

static int use_a_log(void)
{
    log_t *log = log_open("/dev/null", 0);
    int error = log == NULL || log_start_writer(log) != 0 ? errno : 0;
    if (log != NULL && lprintf(log, INFO, "still works") != 0)
        error = -1;
    log_close(log);
    return error;
}

START_TEST(each_allocation_and_thread_start_fails_in_turn)
{
    /* The pool, its ring, three threads, and two larger rings. */
    ck_assert_int_eq(fail_each_call_in_turn(use_a_pool), 7);
    /* The pool, its ring, a thread, the group, and the list of cancelled tasks. */
    ck_assert_int_eq(fail_each_call_in_turn(use_a_group), 5);
    /* The log, its path, the writer and its thread. */
    ck_assert_int_eq(fail_each_call_in_turn(use_a_log), 4);
}
END_TEST

START_TEST(work_runs_on_the_last_thread_when_no_other_can_start)
{
    create(OPTIONS(.threads = 4, .queue = 100, .idle_ms = 1));
    AWAIT(stats().threads == 1);
    refuses_threads = true;
    ASSERT_OK(tpool_add_work(pool, wait_at_gate, NULL));
    for (int i = 0; i < 50; i++)
        ASSERT_OK(add_count());
    AWAIT(stats().start_failures > 0);
    gate_is_open = true;
    AWAIT(tasks_run == 50);

    refuses_threads = false;
    gate_is_open = false;
    ASSERT_OK(tpool_add_work(pool, wait_at_gate, NULL));
    while (tasks_run == 50)
        tpool_timed_add(pool, count, NULL, 1);
    finish();
    assert_nothing_leaked();
}
END_TEST

/* Leaves one thread stuck and one task waiting, with no further thread asked for. */
static void run_short_of_threads(void)
{
    gate_is_open = false;
    tasks_run = 0;
    create(OPTIONS(.threads = 1, .queue = 1));
    fill_pool();
    refuses_threads = true;
    ASSERT_OK(tpool_resize(pool, 2, 0));
    ck_assert_uint_eq(stats().start_failures, 1);
}

static int wait_for_pool(void)
{
    return tpool_wait(pool, TPOOL_FOREVER);
}

static int destroy_pool(void)
{
    return tpool_destroy(pool, 1);
}

START_TEST(blocked_caller_tries_again_for_a_refused_thread)
{
    int (*calls[])(void) = {add_count, wait_for_pool, destroy_pool};
    for (int i = 0; i < 3; i++) {
        struct caller caller;
        run_short_of_threads();
        refuses_threads = false;
        start_caller(&caller, calls[i]);
        AWAIT(tasks_run > 0);
        gate_is_open = true;
        ASSERT_OK(join_caller(&caller));
        if (calls[i] != destroy_pool)
            finish();
    }
}
END_TEST

START_TEST(caller_that_was_blocked_before_the_refusal_tries_again)
{
    struct caller adder;
    create(OPTIONS(.threads = 1, .queue = 1));
    fill_pool();
    block_adders(&adder, 1);
    refuses_threads = true;
    ASSERT_OK(tpool_resize(pool, 2, 0));
    AWAIT(stats().start_failures >= 3);
    refuses_threads = false;
    ASSERT_OK(join_caller(&adder));
    finish();
}
END_TEST

START_TEST(wait_of_no_time_tries_again)
{
    run_short_of_threads();
    refuses_threads = false;
    AWAIT(tpool_wait(pool, 0) != 0 && tasks_run == 1);
    finish();
}
END_TEST

static void outlast_the_pause(void *unused)
{
    wait_at_gate(unused);
    usleep(21000);
}

START_TEST(thread_tries_again_as_it_starts_a_task)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 3);
    create(OPTIONS(.threads = 1, .queue = 2, .no_spin = 1));
    ASSERT_OK(tpool_add_work(pool, outlast_the_pause, NULL));
    AWAIT(stats().running == 1);
    ASSERT_OK(tpool_add_work(pool, meet, &barrier) | tpool_add_work(pool, meet, &barrier));
    refuses_threads = true;
    ASSERT_OK(tpool_resize(pool, 2, 2));
    refuses_threads = false;
    gate_is_open = true;
    meet(&barrier);
    finish();
}
END_TEST

/* Reading the statistics would deadlock under the pool's lock. */
static void note_failure(int error, void *heard)
{
    if (stats().start_failures > 0)
        *(atomic_int *)heard = error;
}

START_TEST(hook_hears_of_a_thread_refused_after_creation)
{
    atomic_int heard = 0;
    const tpool_options_t *options =
        OPTIONS(.threads = 2, .idle_ms = 1, .thread_failed = note_failure, .context = &heard);
    create(options);
    AWAIT(stats().threads == 1);
    refuses_threads = true;
    ASSERT_RETURNS(tpool_create(options), NULL, EAGAIN);
    ck_assert_int_eq(heard, 0);

    ASSERT_OK(tpool_add_work(pool, wait_at_gate, NULL));
    ASSERT_OK(add_count());
    AWAIT(heard == EAGAIN);
    finish();
}
END_TEST

START_TEST(wall_clock_moves_no_timeout)
{
    for (long step_s = -3600; step_s <= 3600; step_s += 7200) {
        wall_clock_step_s = step_s;
        gate_is_open = false;
        long long start_ms = monotonic_ms();
        create(OPTIONS(.threads = 2, .idle_ms = 20));
        AWAIT(stats().threads == 1);
        fill_pool();
        ASSERT_FAILS(tpool_timed_add(pool, count, NULL, 20), ETIMEDOUT);
        ASSERT_FAILS(tpool_wait(pool, 20), ETIMEDOUT);
        ck_assert_int_ge(monotonic_ms() - start_ms, 60);
        finish();
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("pool: faults", each_allocation_and_thread_start_fails_in_turn,
                    work_runs_on_the_last_thread_when_no_other_can_start,
                    blocked_caller_tries_again_for_a_refused_thread,
                    caller_that_was_blocked_before_the_refusal_tries_again,
                    wait_of_no_time_tries_again, thread_tries_again_as_it_starts_a_task,
                    hook_hears_of_a_thread_refused_after_creation, wall_clock_moves_no_timeout);
}
