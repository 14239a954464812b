/* What the pool's suites share. Check runs each test in a process of its own, so the globals
 * start afresh, and a wait that never ends is failed by Check's timeout. */
#ifndef TESTS_UNIT_POOL_FIXTURE_H
#define TESTS_UNIT_POOL_FIXTURE_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <tpool.h>
#include <unistd.h>

#include "tests/unit/suite.h"

#define AWAIT(condition) \
    while (!(condition)) \
    usleep(200)

#define ASSERT_OK(call) ck_assert_int_eq(call, 0)

/* errno is read first, as a passing assertion makes system calls of its own. */
#define ASSERT_RETURNS(call, failure, expected_errno) \
    do {                                              \
        errno = 0;                                    \
        bool failed_ = (call) == (failure);           \
        int errno_ = errno;                           \
        ck_assert_msg(failed_, "%s", #call);          \
        ck_assert_int_eq(errno_, expected_errno);     \
    } while (0)

#define ASSERT_FAILS(call, expected_errno) ASSERT_RETURNS(call, -1, expected_errno)

#define OPTIONS(...) (&(tpool_options_t){.size = sizeof(tpool_options_t), __VA_ARGS__})

static tpool_t *pool;
static atomic_int tasks_run;
static atomic_bool gate_is_open;

static inline void create(const tpool_options_t *options)
{
    pool = tpool_create(options);
    ck_assert_ptr_nonnull(pool);
}

static inline tpool_stats_t stats(void)
{
    tpool_stats_t now;
    tpool_stats(pool, &now);
    return now;
}

static inline void count(void *unused)
{
    (void)unused;
    tasks_run++;
}

static inline void wait_at_gate(void *unused)
{
    (void)unused;
    AWAIT(gate_is_open);
}

static inline void meet(void *barrier)
{
    pthread_barrier_wait(barrier);
}

/* Ends only if `parties` tasks get a thread each at the same time. */
static inline void hold_meeting(int parties)
{
    pthread_barrier_t barrier;
    int failures = pthread_barrier_init(&barrier, NULL, (unsigned)parties);
    for (int i = 0; i < parties; i++)
        failures |= tpool_add_work(pool, meet, &barrier);
    ASSERT_OK(failures | tpool_wait(pool, TPOOL_FOREVER));
    pthread_barrier_destroy(&barrier);
}

static inline void hold_every_thread(void)
{
    size_t threads = stats().max_threads;
    for (size_t i = 0; i < threads; i++)
        ASSERT_OK(tpool_try_add(pool, wait_at_gate, NULL));
    AWAIT(stats().running == threads);
}

static inline void fill_pool(void)
{
    hold_every_thread();
    for (size_t i = 0; i < stats().queue; i++)
        ASSERT_OK(tpool_try_add(pool, count, NULL));
}

static inline void finish(void)
{
    gate_is_open = true;
    ASSERT_OK(tpool_destroy(pool, 1));
}

static inline long long monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* A call made on another thread, because it blocks. */
struct caller {
    int (*call)(void);
    pthread_t thread;
    int error;
};

static inline void *caller_main(void *arg)
{
    struct caller *caller = arg;
    caller->error = caller->call() == 0 ? 0 : errno;
    return NULL;
}

static inline void start_caller(struct caller *caller, int (*call)(void))
{
    caller->call = call;
    ASSERT_OK(pthread_create(&caller->thread, NULL, caller_main, caller));
}

/* Returns the call's errno, or 0. */
static inline int join_caller(struct caller *caller)
{
    ASSERT_OK(pthread_join(caller->thread, NULL));
    return caller->error;
}

static inline int add_count(void)
{
    return tpool_add_work(pool, count, NULL);
}

static inline void block_adders(struct caller *adders, size_t how_many)
{
    for (size_t i = 0; i < how_many; i++) {
        start_caller(&adders[i], add_count);
        AWAIT(stats().blocked == i + 1);
    }
}

#endif
