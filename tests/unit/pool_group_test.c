/* Groups: waiting for a set of tasks, from outside the pool and inside it, and cancelling one. */
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/unit/pool_fixture.h"

static tpool_group_t *group;
static atomic_int tasks_dropped;
static atomic_int failures;

static void count_drop(tpool_task_t task, void *unused)
{
    (void)task;
    (void)unused;
    tasks_dropped++;
}

static void create_with_group(int threads, int queue)
{
    create(OPTIONS(.threads = threads, .queue = queue, .drop = count_drop));
    group = tpool_group_new(pool);
    ck_assert_ptr_nonnull(group);
}

static void finish_with_group(void)
{
    gate_is_open = true;
    tpool_group_free(group);
    finish();
    ASSERT_OK(failures);
}

static int add_count_to_group(void)
{
    return tpool_group_add(group, count, NULL);
}

static int wait_for_group(void)
{
    return tpool_group_wait(group, TPOOL_FOREVER);
}

START_TEST(wait_is_for_the_group_alone_and_may_be_repeated)
{
    create_with_group(2, 8);
    ASSERT_OK(tpool_group_wait(group, 0));
    ASSERT_OK(tpool_add_work(pool, wait_at_gate, NULL));
    for (int round = 1; round <= 300; round++) {
        for (int i = 0; i < 20; i++)
            failures |= add_count_to_group();
        ASSERT_OK(wait_for_group());
        ck_assert_int_eq(tasks_run, round * 20);
        ck_assert_int_eq(stats().completed, tasks_run);
    }
    finish_with_group();
}
END_TEST

START_TEST(wait_times_out_while_a_task_runs)
{
    create_with_group(1, 0);
    ASSERT_OK(tpool_group_add(group, wait_at_gate, NULL));
    ASSERT_FAILS(tpool_group_wait(group, 0), ETIMEDOUT);
    long long start_ms = monotonic_ms();
    ASSERT_FAILS(tpool_group_wait(group, 20), ETIMEDOUT);
    ck_assert_int_ge(monotonic_ms() - start_ms, 20);
    gate_is_open = true;
    ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
    ASSERT_OK(tpool_group_wait(group, 0));
    finish_with_group();
}
END_TEST

/* Replaces *number with that Fibonacci number. */
static void fibonacci(void *number)
{
    int *n = number;
    if (*n < 2)
        return;
    int smaller[] = {*n - 1, *n - 2};
    tpool_group_t *children = tpool_group_new(pool);
    failures |= tpool_group_add(children, fibonacci, &smaller[0]);
    failures |= tpool_group_add(children, fibonacci, &smaller[1]);
    failures |= tpool_group_wait(children, TPOOL_FOREVER);
    *n = smaller[0] + smaller[1];
    tpool_group_free(children);
}

START_TEST(tasks_wait_for_their_children_on_a_pool_of_any_size)
{
    static const int queues[] = {0, 3, 12, INT_MAX};
    for (int shape = 0; shape < 16; shape++) {
        int n = 15;
        create_with_group(1 + shape % 4, queues[shape / 4]);
        ASSERT_OK(tpool_group_add(group, fibonacci, &n));
        ASSERT_OK(wait_for_group());
        ck_assert_int_eq(n, 610);
        ck_assert_uint_eq(stats().accepted, 1973);
        ck_assert_uint_eq(stats().completed, 1973);
        finish_with_group();
    }
}
END_TEST

/* Were each wait to go through the whole queue, this would take minutes. */
START_TEST(waits_behind_a_long_queue_stay_quick)
{
    static int numbers[50000];
    create_with_group(1, INT_MAX);
    hold_every_thread();
    for (int i = 0; i < 50000; i++) {
        numbers[i] = 2;
        failures |= tpool_group_add(group, fibonacci, &numbers[i]);
    }
    finish_with_group();
    ck_assert_int_eq(numbers[49999], 1);
}
END_TEST

static void wait_and_note(void *error)
{
    *(atomic_int *)error = wait_for_group() == 0 ? -1 : errno;
}

static void add_and_await_child(void *unused)
{
    wait_at_gate(unused);
    failures |= add_count_to_group();
    AWAIT(tasks_run == 1);
}

START_TEST(waiting_task_runs_what_the_group_gains_later)
{
    atomic_int result = 0;
    create_with_group(2, 4);
    ASSERT_OK(tpool_group_add(group, add_and_await_child, NULL));
    ASSERT_OK(tpool_add_work(pool, wait_and_note, &result));
    AWAIT(stats().running == 2);
    gate_is_open = true;
    AWAIT(result == -1);
    finish_with_group();
}
END_TEST

static void wait_through_another_group(void *error)
{
    tpool_group_t *inner = tpool_group_new(pool);
    failures |= tpool_group_add(inner, wait_and_note, error);
    tpool_group_free(inner);
}

START_TEST(task_cannot_wait_for_its_own_group)
{
    atomic_int direct = 0;
    atomic_int nested = 0;
    create_with_group(1, 4);
    ASSERT_OK(tpool_group_add(group, wait_and_note, &direct));
    ASSERT_OK(tpool_group_add(group, wait_through_another_group, &nested));
    finish_with_group();
    ck_assert_int_eq(direct, EDEADLK);
    ck_assert_int_eq(nested, EDEADLK);
}
END_TEST

START_TEST(cancel_drops_only_the_waiting_tasks_of_the_group)
{
    create_with_group(1, 6);
    ASSERT_OK(tpool_group_add(group, wait_at_gate, NULL));
    AWAIT(stats().running == 1);
    for (int i = 0; i < 6; i++)
        ASSERT_OK(i % 3 == 0 ? add_count() : add_count_to_group());

    ASSERT_OK(tpool_group_cancel(group));
    ASSERT_OK(tpool_group_cancel(group));
    ck_assert_int_eq(tasks_dropped, 4);
    ck_assert_uint_eq(stats().waiting, 2);
    ck_assert_uint_eq(stats().running, 1);
    ck_assert_uint_eq(stats().taken_back, 4);
    ASSERT_FAILS(add_count_to_group(), ECANCELED);
    ASSERT_FAILS(tpool_group_wait(group, 0), ETIMEDOUT);
    finish_with_group();
    ck_assert_int_eq(tasks_run, 2);
}
END_TEST

START_TEST(cancel_releases_the_blocked_adds_of_the_group)
{
    struct caller other;
    struct caller adder;
    create_with_group(1, 0);
    fill_pool();
    block_adders(&other, 1);
    start_caller(&adder, add_count_to_group);
    AWAIT(stats().blocked == 2);

    ASSERT_OK(tpool_group_cancel(group));
    ck_assert_int_eq(join_caller(&adder), ECANCELED);
    ck_assert_uint_eq(stats().blocked, 1);
    gate_is_open = true;
    ASSERT_OK(join_caller(&other));
    finish_with_group();
}
END_TEST

static void make_group(void *made)
{
    *(tpool_group_t **)made = tpool_group_new(pool);
}

static tpool_group_t *made_by_task_of(tpool_group_t *parent)
{
    tpool_group_t *made = NULL;
    ASSERT_OK(tpool_group_add(parent, make_group, &made));
    ASSERT_OK(tpool_group_wait(parent, TPOOL_FOREVER));
    ck_assert_ptr_nonnull(made);
    return made;
}

static char dropped_names[16];

static void note_drop(tpool_task_t task, void *unused)
{
    (void)unused;
    dropped_names[tasks_dropped++] = *(const char *)task.arg;
}

START_TEST(cancel_goes_down_only_and_drops_the_oldest_first)
{
    static char names[] = "abcdefg";
    create(OPTIONS(.threads = 1, .queue = 16, .drop = note_drop));
    group = tpool_group_new(pool);
    tpool_group_t *elder = made_by_task_of(group);
    tpool_group_t *target = made_by_task_of(group);
    tpool_group_t *younger = made_by_task_of(group);
    tpool_group_t *child = made_by_task_of(target);
    tpool_group_t *grandchild = made_by_task_of(child);
    tpool_group_t *other_child = made_by_task_of(target);
    tpool_group_t *all[] = {grandchild, elder, target, younger, other_child, child, group};

    hold_every_thread();
    for (int i = 0; i < 14; i++)
        ASSERT_OK(tpool_group_add(all[i % 7], count, &names[i % 7]));
    ASSERT_OK(tpool_group_cancel(target));
    ck_assert_str_eq(dropped_names, "acefacef");
    ASSERT_FAILS(tpool_group_add(grandchild, count, NULL), ECANCELED);
    ASSERT_OK(tpool_group_wait(grandchild, 0));
    ASSERT_OK(tpool_group_add(elder, count, NULL));

    finish();
    ck_assert_int_eq(tasks_run, 7);
    for (int i = 0; i < 7; i++) {
        ASSERT_FAILS(tpool_group_add(all[i], count, NULL), ESHUTDOWN);
        tpool_group_free(all[i]);
    }
}
END_TEST

START_TEST(cancel_passes_over_a_group_that_was_freed)
{
    create_with_group(1, 1);
    tpool_group_t *child = made_by_task_of(group);
    tpool_group_t *grandchild = made_by_task_of(child);
    tpool_group_free(child);
    ASSERT_OK(tpool_group_cancel(group));
    ASSERT_FAILS(tpool_group_add(grandchild, count, NULL), ECANCELED);
    finish_with_group();
    tpool_group_free(grandchild);
}
END_TEST

struct late_groups {
    tpool_t *other_pool;
    tpool_group_t *own, *of_a_plain_task, *in_other_pool;
};

/* The pool is full, so the plain task runs inside this one. */
static void cancel_and_make_groups(void *arg)
{
    struct late_groups *late = arg;
    failures |= tpool_group_cancel(group);
    failures |= tpool_add_work(pool, make_group, &late->of_a_plain_task);
    late->own = tpool_group_new(pool);
    late->in_other_pool = tpool_group_new(late->other_pool);
}

START_TEST(group_made_by_a_task_of_a_cancelled_group_starts_cancelled)
{
    struct late_groups late = {.other_pool = tpool_init(1, 1, TPOOL_BLOCK)};
    create_with_group(1, 0);
    ASSERT_OK(tpool_group_add(group, cancel_and_make_groups, &late));
    ASSERT_OK(wait_for_group());
    ASSERT_FAILS(tpool_group_add(late.own, count, NULL), ECANCELED);
    ASSERT_OK(tpool_group_add(late.of_a_plain_task, count, NULL));
    ASSERT_OK(tpool_group_add(late.in_other_pool, count, NULL));
    tpool_group_free(late.own);
    tpool_group_free(late.of_a_plain_task);
    tpool_group_free(late.in_other_pool);
    ASSERT_OK(tpool_destroy(late.other_pool, 1));
    finish_with_group();
    ck_assert_int_eq(tasks_run, 2);
}
END_TEST

START_TEST(task_that_is_taken_back_leaves_its_group)
{
    tpool_task_t task;
    create_with_group(1, 2);
    hold_every_thread();
    ASSERT_OK(add_count_to_group());
    ASSERT_OK(tpool_group_add(group, count, &task));
    ASSERT_OK(tpool_withdraw(pool, &task));
    ASSERT_FAILS(tpool_group_wait(group, 0), ETIMEDOUT);
    ASSERT_OK(tpool_take_back(pool, &task));
    ASSERT_OK(tpool_group_wait(group, 0));
    finish_with_group();
}
END_TEST

static void wait_for_drops(void *unused)
{
    (void)unused;
    AWAIT(tasks_dropped == 2);
}

START_TEST(group_outlives_a_destroy_that_drops_its_tasks)
{
    char middle;
    create_with_group(1, 3);
    ASSERT_OK(tpool_add_work(pool, wait_for_drops, NULL));
    AWAIT(stats().running == 1);
    for (int i = 0; i < 3; i++)
        ASSERT_OK(tpool_group_add(group, count, i == 1 ? &middle : NULL));
    ASSERT_OK(tpool_withdraw(pool, &middle));
    ASSERT_OK(tpool_destroy(pool, 0));

    ck_assert_int_eq(tasks_dropped, 2);
    ASSERT_FAILS(add_count_to_group(), ESHUTDOWN);
    ASSERT_OK(wait_for_group());
    ASSERT_OK(tpool_group_cancel(group));
    tpool_group_free(group);
}
END_TEST

static void free_group(void *unused)
{
    wait_at_gate(unused);
    tpool_group_free(group);
    group = NULL; /* so that a leak is one to the sanitizer */
}

START_TEST(task_may_free_its_own_group)
{
    create_with_group(1, 1);
    ASSERT_OK(tpool_group_add(group, free_group, NULL));
    ASSERT_OK(add_count_to_group());
    finish();
    ck_assert_int_eq(tasks_run, 1);
}
END_TEST

static atomic_int tasks_accepted;

static void branch_or_cancel(void *last)
{
    if (++tasks_run == *(int *)last)
        failures |= tpool_group_cancel(group);
    for (int i = 0; i < 2; i++)
        tasks_accepted += tpool_group_add(group, branch_or_cancel, last) == 0;
}

START_TEST(each_task_that_races_a_cancel_runs_or_is_dropped)
{
    for (int last = 1; last <= 200; last++) {
        tasks_accepted = 1;
        tasks_run = tasks_dropped = 0;
        create_with_group(1 + last % 4, INT_MAX);
        ASSERT_OK(tpool_group_add(group, branch_or_cancel, &last));
        ASSERT_OK(wait_for_group());
        ck_assert_int_eq(tasks_run + tasks_dropped, tasks_accepted);
        ck_assert_int_eq(stats().taken_back, tasks_dropped);
        finish_with_group();
    }
}
END_TEST

/* Only a cancel ends this: each task makes a group of two more. */
static void search(void *last)
{
    if (++tasks_run >= *(int *)last)
        failures |= tpool_group_cancel(group);
    tpool_group_t *children = tpool_group_new(pool);
    for (int i = 0; i < 2; i++)
        tasks_accepted += tpool_group_add(children, search, last) == 0;
    tpool_group_free(children);
}

START_TEST(cancel_ends_a_recursion_whose_groups_come_and_go)
{
    for (int last = 1; last <= 200; last++) {
        tasks_accepted = 1;
        tasks_run = tasks_dropped = 0;
        create_with_group(1 + last % 4, INT_MAX);
        ASSERT_OK(tpool_group_add(group, search, &last));
        ASSERT_OK(wait_for_group());
        ck_assert_int_eq(tasks_run + tasks_dropped, tasks_accepted);
        ck_assert_uint_eq(stats().waiting, 0);
        finish_with_group();
    }
}
END_TEST

static bool refuses_every_call(void)
{
    tpool_task_t task = {count, NULL};
    tpool_stats_t unread;
#define IS_REFUSED(call, failure) (errno = 0, (call) == (failure) && errno == ESRCH)
    return IS_REFUSED(add_count(), -1) && IS_REFUSED(tpool_add_batch(pool, &task, 1), 0) &&
           IS_REFUSED(tpool_withdraw(pool, NULL), -1) && IS_REFUSED(tpool_wait(pool, -1), -1) &&
           IS_REFUSED(tpool_resize(pool, 1, 1), -1) && IS_REFUSED(tpool_stats(pool, &unread), -1) &&
           IS_REFUSED(tpool_group_new(pool), NULL) && IS_REFUSED(add_count_to_group(), -1) &&
           IS_REFUSED(wait_for_group(), -1) && IS_REFUSED(tpool_group_cancel(group), -1) &&
           IS_REFUSED(tpool_shutdown(pool), -1) && IS_REFUSED(tpool_destroy(pool, 1), -1);
}

START_TEST(forked_child_gets_errors_and_the_parent_goes_on)
{
    create_with_group(1, 1);
    ASSERT_OK(tpool_group_add(group, wait_at_gate, NULL));
    AWAIT(stats().running == 1);
    pid_t child = fork();
    if (child == 0) {
        bool is_refused = refuses_every_call();
        tpool_group_free(group);
        _exit(is_refused ? 0 : 1);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ASSERT_OK(add_count_to_group());
    finish_with_group();
    ck_assert_int_eq(tasks_run, 1);
}
END_TEST

START_TEST(null_arguments_are_refused)
{
    create_with_group(1, 0);
    ASSERT_RETURNS(tpool_group_new(NULL), NULL, EINVAL);
    ASSERT_FAILS(tpool_group_add(NULL, count, NULL), EINVAL);
    ASSERT_FAILS(tpool_group_add(group, NULL, NULL), EINVAL);
    ASSERT_FAILS(tpool_group_wait(NULL, 0), EINVAL);
    ASSERT_FAILS(tpool_group_cancel(NULL), EINVAL);
    tpool_group_free(NULL);
    finish_with_group();
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF(
        "pool: groups", wait_is_for_the_group_alone_and_may_be_repeated,
        wait_times_out_while_a_task_runs, tasks_wait_for_their_children_on_a_pool_of_any_size,
        waits_behind_a_long_queue_stay_quick, waiting_task_runs_what_the_group_gains_later,
        task_cannot_wait_for_its_own_group, cancel_drops_only_the_waiting_tasks_of_the_group,
        cancel_releases_the_blocked_adds_of_the_group, task_that_is_taken_back_leaves_its_group,
        group_outlives_a_destroy_that_drops_its_tasks, task_may_free_its_own_group,
        each_task_that_races_a_cancel_runs_or_is_dropped,
        cancel_goes_down_only_and_drops_the_oldest_first, cancel_passes_over_a_group_that_was_freed,
        group_made_by_a_task_of_a_cancelled_group_starts_cancelled,
        cancel_ends_a_recursion_whose_groups_come_and_go,
        forked_child_gets_errors_and_the_parent_goes_on, null_arguments_are_refused);
}
