/* Withdrawing a task from anywhere in the queue. */
#include <stdlib.h>

#include "pool/queue.h"
#include "tests/unit/pool_fixture.h"

static char letters[] = "abcdefgh";
static char order[16];

static void note(void *letter)
{
    order[tasks_run++] = *(char *)letter;
}

static void add_letters(const char *text)
{
    for (; *text != '\0'; text++)
        ASSERT_OK(tpool_try_add(pool, note, &letters[*text - 'a']));
}

static int withdraw(char letter)
{
    return tpool_withdraw(pool, &letters[letter - 'a']);
}

START_TEST(others_keep_their_order_and_the_totals_stay_true)
{
    pool = tpool_init(1, 7, TPOOL_REJECT);
    hold_every_thread();
    add_letters("abcdbef");
    ASSERT_OK(withdraw('b'));
    ASSERT_OK(withdraw('f'));
    ASSERT_OK(withdraw('a'));
    ASSERT_FAILS(withdraw('a'), ENOENT);
    ASSERT_FAILS(tpool_withdraw(pool, NULL), ENOENT); /* it is running */
    ASSERT_FAILS(tpool_withdraw(NULL, NULL), EINVAL);

    tpool_stats_t now = stats();
    ck_assert_uint_eq(now.accepted, 8);
    ck_assert_uint_eq(now.running, 1);
    ck_assert_uint_eq(now.waiting, 4);
    ck_assert_uint_eq(now.taken_back, 3);
    ck_assert_uint_eq(now.completed, 0);

    add_letters("gha");
    ASSERT_FAILS(add_count(), EAGAIN);
    finish();
    ck_assert_str_eq(order, "cdbegha");
}
END_TEST

START_TEST(blocked_add_gets_the_place)
{
    struct caller adder;
    pool = tpool_init(1, 3, TPOOL_BLOCK);
    hold_every_thread();
    add_letters("abc");
    block_adders(&adder, 1);
    ASSERT_OK(withdraw('b'));
    ASSERT_OK(join_caller(&adder));
    finish();
    ck_assert_str_eq(order, "ac");
}
END_TEST

START_TEST(order_survives_the_closing_of_holes)
{
    tpool_task_t task;
    pool = tpool_init(1, 7, TPOOL_REJECT);
    hold_every_thread();
    add_letters("abcdef");
    for (int round = 0; round < 100; round++) {
        add_letters("h");
        ASSERT_OK(withdraw('h'));
    }
    ASSERT_OK(withdraw('b') | withdraw('d') | withdraw('a'));
    ASSERT_OK(tpool_take_back_if(pool, &letters[2]));
    ASSERT_OK(tpool_take_back(pool, &task));
    ck_assert_ptr_eq(task.arg, &letters[4]);
    add_letters("ga");
    ck_assert_uint_eq(stats().accepted, 109);
    ck_assert_uint_eq(stats().waiting, 3);
    ck_assert_uint_eq(stats().running, 1);
    ck_assert_uint_eq(stats().completed, 0);
    finish();
    ck_assert_str_eq(order, "fga");
}
END_TEST

/* Each outcome of the race below, one step at a time. */
START_TEST(removal_loses_only_to_a_taker_that_came_first)
{
    const tpool_task_t tasks[] = {{count, NULL}, {count, NULL}, {count, NULL}, {count, NULL}};
    static struct queue queue;
    struct entry entry;
    ck_assert(tpool__queue_init(&queue, 4) && queue_add(&queue, tasks, 4, NULL));

    ck_assert_int_eq(queue_take(&queue, 4, &entry), TAKE_DONE);
    ck_assert(!tpool__queue_remove(&queue, 0));
    ck_assert(tpool__queue_remove(&queue, 2));
    ck_assert(tpool__queue_remove(&queue, 1));
    ck_assert_int_eq(queue_take(&queue, 4, &entry), TAKE_AT_HOLE);
    ck_assert_uint_eq(tpool__queue_skip_holes(&queue), 3);
    ck_assert_uint_eq(queue_waiting(&queue), 1);
    tpool__queue_free(&queue);
}
END_TEST

enum {
    TICKETS = 100000
};

static char settled[TICKETS];
static const char *last_run;
static int out_of_order;

static void settle_in_order(void *ticket)
{
    out_of_order += last_run != NULL && (char *)ticket <= last_run;
    last_run = ticket;
    ++*(char *)ticket;
}

START_TEST(task_that_races_a_taker_is_run_or_withdrawn_once)
{
    unsigned random = 1;
    uint64_t withdrawn = 0;
    int failures = 0;

    pool = tpool_init(1, 15, TPOOL_BLOCK);
    for (int i = 0; i < TICKETS; i++) {
        failures |= tpool_add_work(pool, settle_in_order, &settled[i]);
        int victim = i - rand_r(&random) % 16;
        if (victim >= 0 && tpool_withdraw(pool, &settled[victim]) == 0) {
            settled[victim]++;
            withdrawn++;
        }
    }
    ASSERT_OK(failures | tpool_wait(pool, TPOOL_FOREVER));
    for (int i = 0; i < TICKETS; i++)
        failures += settled[i] != 1;
    ASSERT_OK(failures);
    ck_assert_int_eq(out_of_order, 0);
    ck_assert_uint_eq(stats().accepted, TICKETS);
    ck_assert_uint_eq(stats().completed, TICKETS - withdrawn);
    finish();
}
END_TEST

START_TEST(meeting_is_not_held_up_by_a_withdrawal)
{
    static tpool_task_t tasks[3 + 200];
    pthread_barrier_t barrier;
    int failures = pthread_barrier_init(&barrier, NULL, 3);
    for (size_t i = 0; i < 3 + 200; i++)
        tasks[i] = i < 3 ? (tpool_task_t){meet, &barrier} : (tpool_task_t){count, letters};

    pool = tpool_init(3, 200, TPOOL_REJECT);
    for (int round = 0; round < 500; round++) {
        failures |= tpool_add_batch(pool, tasks, 3 + 200) != 3 + 200;
        for (int i = 0; i < round % 20; i++)
            withdraw('a');
        failures |= tpool_wait(pool, TPOOL_FOREVER);
    }
    ASSERT_OK(failures);
    finish();
    pthread_barrier_destroy(&barrier);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("pool: withdrawing", others_keep_their_order_and_the_totals_stay_true,
                    order_survives_the_closing_of_holes, blocked_add_gets_the_place,
                    removal_loses_only_to_a_taker_that_came_first,
                    task_that_races_a_taker_is_run_or_withdrawn_once,
                    meeting_is_not_held_up_by_a_withdrawal);
}
