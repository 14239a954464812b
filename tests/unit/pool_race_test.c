/* The races that pools lose: wake-ups, early waits, and tasks that run twice or never. */
#include <stdlib.h>
#include <string.h>

#include "tests/unit/pool_fixture.h"

START_TEST(tasks_at_a_barrier_each_get_a_thread)
{
    pool = tpool_init(4, 0, TPOOL_REJECT);
    for (int round = 0; round < 3000; round++)
        hold_meeting(2 + round % 3);
    finish();
}
END_TEST

/* Odd rounds begin as soon as one thread has retired, and so race the retirement of the rest. */
START_TEST(tasks_at_a_barrier_each_get_a_thread_after_shrinking)
{
    create(OPTIONS(.threads = 4, .idle_ms = 1));
    for (int round = 0; round < 300; round++) {
        AWAIT(stats().threads <= (round % 2 ? 3 : 1));
        hold_meeting(4);
    }
    finish();
}
END_TEST

static char generations[8];

static void add_two_children(void *arg)
{
    char *generation = arg;
    for (int i = 0; i < 2 && generation > generations; i++)
        tpool_add_work(pool, add_two_children, generation - 1);
    tasks_run++;
}

START_TEST(wait_outlasts_every_descendant_of_a_task)
{
    pool = tpool_init(3, 2, TPOOL_BLOCK);
    for (int round = 1; round <= 200; round++) {
        ASSERT_OK(tpool_add_work(pool, add_two_children, &generations[7]));
        ASSERT_OK(tpool_wait(pool, TPOOL_FOREVER));
        ck_assert_int_eq(tasks_run, round * 255);
    }
    finish();
}
END_TEST

enum {
    PRODUCERS = 4,
    TASKS_EACH = 400,
    BATCH_MAX = 8,
    SEEDS = 60
};

/* `settled` is not atomic, so that ThreadSanitizer also checks the hand-over of a task. */
static struct ticket {
    bool is_accepted;
    int settled;
} tickets[PRODUCERS][TASKS_EACH + 1];

static unsigned seed;
static atomic_int producers_started;
static atomic_int producers_finished;

static void settle(void *ticket)
{
    ((struct ticket *)ticket)->settled++;
}

static void settle_dropped(tpool_task_t task, void *unused)
{
    (void)unused;
    settle(task.arg);
}

static size_t add_somehow(const tpool_task_t *tasks, size_t how_many, unsigned *random)
{
    switch (rand_r(random) % 5) {
    case 0:
        return tpool_add_work(pool, settle, tasks->arg) == 0;
    case 1:
        return tpool_try_add(pool, settle, tasks->arg) == 0;
    case 2:
        return tpool_timed_add(pool, settle, tasks->arg, rand_r(random) % 2) == 0;
    case 3:
        return tpool_add_batch(pool, tasks, how_many);
    default:
        return tpool_try_add_batch(pool, tasks, how_many);
    }
}

static int produce(void)
{
    int number = producers_started++;
    unsigned random = seed * PRODUCERS + (unsigned)number;
    struct ticket *mine = tickets[number];

    for (size_t next = 0; next + BATCH_MAX <= TASKS_EACH;) {
        tpool_task_t tasks[BATCH_MAX];
        for (size_t i = 0; i < BATCH_MAX; i++)
            tasks[i] = (tpool_task_t){settle, &mine[next + i]};
        size_t added = add_somehow(tasks, 1 + (size_t)rand_r(&random) % BATCH_MAX, &random);
        for (size_t i = 0; i < added; i++)
            mine[next + i].is_accepted = true;
        next += added > 0 ? added : 1;
        if (rand_r(&random) % 100 == 0)
            usleep(1500); /* long enough for threads to retire */
    }
    producers_finished++;
    return 0;
}

static void meddle(unsigned *random)
{
    tpool_task_t task;
    struct ticket *ticket = &tickets[rand_r(random) % PRODUCERS][rand_r(random) % TASKS_EACH];
    int draw = rand_r(random) % 100;

    if (draw < 40)
        tpool_resize(pool, 1 + rand_r(random) % 6, rand_r(random) % 40);
    else if (draw < 70 && tpool_take_back(pool, &task) == 0)
        settle(task.arg);
    else if (draw < 90 && tpool_withdraw(pool, ticket) == 0)
        settle(ticket);
    else if (draw < 98)
        tpool_wait(pool, 0);
    else
        tpool_shutdown(pool);
    usleep(50);
}

static int count_wrong_tickets(void)
{
    int wrong = 0;
    for (int i = 0; i < PRODUCERS; i++) {
        for (int j = 0; j <= TASKS_EACH; j++)
            wrong += tickets[i][j].settled != tickets[i][j].is_accepted;
    }
    return wrong;
}

static void race_once(void)
{
    unsigned random = seed;
    struct caller producers[PRODUCERS];

    memset(tickets, 0, sizeof(tickets));
    producers_started = producers_finished = 0;
    create(OPTIONS(.threads = 1 + rand_r(&random) % 6, .queue = (int)seed % 20,
                   .when_full = seed % 3 == 0, .idle_ms = 1, .drop = settle_dropped));
    for (int i = 0; i < PRODUCERS; i++)
        start_caller(&producers[i], produce);
    while (producers_finished < PRODUCERS)
        meddle(&random);
    for (int i = 0; i < PRODUCERS; i++)
        join_caller(&producers[i]);

    /* The last tickets, which no producer reaches, race the destroy. */
    for (int i = 0; i < PRODUCERS; i++) {
        struct ticket *last = &tickets[i][TASKS_EACH];
        last->is_accepted = tpool_try_add(pool, settle, last) == 0;
    }
    tpool_stats_t end = stats();
    ck_assert_uint_eq(end.accepted, end.completed + end.taken_back + end.running + end.waiting);
    ASSERT_OK(tpool_destroy(pool, (int)seed % 2));
}

START_TEST(every_accepted_task_is_settled_exactly_once)
{
    for (seed = 1; seed <= SEEDS; seed++) {
        race_once();
        ck_assert_msg(count_wrong_tickets() == 0, "with seed %u", seed);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF("pool: races", tasks_at_a_barrier_each_get_a_thread,
                    tasks_at_a_barrier_each_get_a_thread_after_shrinking,
                    wait_outlasts_every_descendant_of_a_task,
                    every_accepted_task_is_settled_exactly_once);
}
