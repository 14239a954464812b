#include "server/route/sequences.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/suite.h"

static struct sequences *sequences;

static void set_up(void)
{
    sequences = sequences_new();
    ck_assert_ptr_nonnull(sequences);
}

static void tear_down(void)
{
    sequences_free(sequences);
}

static uint64_t next(uint64_t key)
{
    return sequences_next(sequences, SEQUENCE_OF_CLIENT, key);
}

/* Asks for each of `count` keys, and returns how many were not at `expected`. */
static uint64_t misses(uint64_t first, uint64_t count, uint64_t expected)
{
    uint64_t missed = 0;

    for (uint64_t i = first; i < first + count; i++)
        missed += next(i * i) != expected; /* squares share buckets more than neighbours do */
    return missed;
}

START_TEST(a_full_table_forgets_only_the_longest_unused)
{
    ck_assert_uint_eq(misses(0, SEQUENCES_MAX, 0), 0);
    ck_assert_uint_eq(misses(0, 1, 1), 0);
    ck_assert_uint_eq(misses(SEQUENCES_MAX, 1, 0), 0);
    ck_assert_uint_eq(misses(2, SEQUENCES_MAX - 1, 1), 0);
    ck_assert_uint_eq(misses(0, 1, 2), 0);
    ck_assert_uint_eq(misses(1, 1, 0), 0);
}
END_TEST

START_TEST(a_flood_leaves_the_newest_and_the_servers_own)
{
    sequences_next(sequences, SEQUENCE_OF_SERVER, 0);
    ck_assert_uint_eq(misses(0, 3 * SEQUENCES_MAX, 0), 0);
    ck_assert_uint_eq(misses(2 * SEQUENCES_MAX, SEQUENCES_MAX, 1), 0);
    ck_assert_uint_eq(sequences_next(sequences, SEQUENCE_OF_SERVER, 0), 1);
}
END_TEST

START_TEST(processes_lose_no_turn)
{
    enum {
        CHILDREN = 3,
        TURNS = 50000
    };

    for (int i = 0; i < CHILDREN; i++) {
        if (fork() != 0)
            continue;
        for (int turn = 0; turn < TURNS; turn++)
            next(7);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    ck_assert_uint_eq(next(7), CHILDREN * TURNS);
}
END_TEST

/* The link wraps the call, so that a child can die at the moment that it holds the lock. */
int __real_pthread_mutex_unlock(pthread_mutex_t *lock);
int __wrap_pthread_mutex_unlock(pthread_mutex_t *lock);

static bool dies_with_the_lock;

int __wrap_pthread_mutex_unlock(pthread_mutex_t *lock)
{
    if (dies_with_the_lock)
        _exit(0);
    return __real_pthread_mutex_unlock(lock);
}

START_TEST(a_death_under_the_lock_restarts_the_sequences)
{
    next(7);
    if (fork() == 0) {
        dies_with_the_lock = true;
        next(7);
    }
    wait(NULL);
    ck_assert_uint_eq(next(7), 0);
    ck_assert_uint_eq(next(7), 1);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("sequences", &tests);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_full_table_forgets_only_the_longest_unused);
    tcase_add_test(tests, a_flood_leaves_the_newest_and_the_servers_own);
    tcase_add_test(tests, processes_lose_no_turn);
    tcase_add_test(tests, a_death_under_the_lock_restarts_the_sequences);
    return suite;
}
