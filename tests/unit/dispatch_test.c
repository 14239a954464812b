/* The dispatcher, with a pool whose threads wait at a gate. */
#include <unistd.h>

#include "tests/unit/service_fixture.h"

#define NOT_REFUSED REFUSAL_COUNT

struct task {
    struct item item;
    int place; /* in the order of starting, from 1; 0 if it never ran */
    bool is_done;
    int overdue_calls;
    enum refusal refusal;
};

static struct task tasks[24];
static atomic_int started;

static struct task *task_of(struct item *item)
{
    return CONTAINER_OF(item, struct task, item);
}

static void run(struct item *item)
{
    task_of(item)->place = ++started;
    sem_wait(&gate);
}

static void done(struct item *item)
{
    task_of(item)->is_done = true;
}

static void refuse(struct item *item, enum refusal why)
{
    task_of(item)->refusal = why;
}

static void overdue(struct item *item)
{
    task_of(item)->overdue_calls++;
}

static const struct item_type type = {run, done, refuse, overdue};

static void submit_at(struct route_limit *limit, int index, enum crossing crossing)
{
    tasks[index] = (struct task){.item = {.type = &type, .limit = limit}, .refusal = NOT_REFUSED};
    dispatch_submit(service.dispatcher, &tasks[index].item, crossing);
}

static void submit(int index, enum crossing crossing)
{
    submit_at(NULL, index, crossing);
}

/* Task 0 takes the one thread, and the others wait behind it. */
static void hold(int count)
{
    submit(0, CROSSING_STEP);
    RUN_UNTIL(started == 1);
    for (int i = 1; i < count; i++)
        submit(i, CROSSING_REQUEST);
    run_pass();
}

static void finish(void)
{
    open_gate(100);
    RUN_UNTIL(dispatch_outstanding(service.dispatcher) == 0);
}

START_TEST(what_does_not_fit_is_refused_unless_it_was_let_in)
{
    start_service("-t1 -q1");
    hold(3);
    submit(3, CROSSING_INPUT);
    submit(4, CROSSING_NEEDS_ROOM);
    RUN_UNTIL(tasks[4].refusal == REFUSAL_QUEUE_FULL);
    ck_assert_int_eq(tasks[2].refusal, REFUSAL_QUEUE_FULL);
    enum refusal why;
    ck_assert(dispatch_is_refusing(service.dispatcher, &why) && why == REFUSAL_QUEUE_FULL);

    finish();
    ck_assert_int_eq(tasks[1].place, 2);
    ck_assert_int_eq(tasks[3].place, 3);
    ck_assert_int_eq(started, 3);
}
END_TEST

START_TEST(under_block_it_waits_and_stops_input)
{
    start_service("-t1 -q1 --when-full=block");
    hold(2);
    submit(2, CROSSING_STEP);
    ck_assert(!dispatch_is_blocked(service.dispatcher));
    submit(3, CROSSING_REQUEST);
    ck_assert(dispatch_is_blocked(service.dispatcher));

    finish();
    ck_assert_int_eq(tasks[3].place, 4);
}
END_TEST

START_TEST(begun_work_goes_first_even_in_a_full_pool_and_input_takes_its_turn)
{
    start_service("-t1 -q2");
    hold(2);
    submit(2, CROSSING_INPUT);
    run_pass();
    submit(3, CROSSING_STEP);
    submit(4, CROSSING_ADMITTED);
    run_pass();

    finish();
    ck_assert(tasks[3].place == 2 && tasks[4].place == 3);
    ck_assert(tasks[1].place == 4 && tasks[2].place == 5);
}
END_TEST

START_TEST(steps_cannot_hold_a_request_for_ever)
{
    start_service("-t1");
    hold(2);
    for (int i = 2; i < 24; i++)
        submit(i, CROSSING_STEP);
    run_pass();

    finish();
    ck_assert_int_eq(tasks[1].place, 1 + 16 + 1);
}
END_TEST

START_TEST(one_deadline_covers_the_route_and_the_pool)
{
    struct route_limit limit;

    start_service("-t1 --queue-timeout=10s");
    route_limit_init(&limit, 1, 1);
    submit_at(&limit, 0, CROSSING_STEP);
    RUN_UNTIL(started == 1);
    submit_at(&limit, 1, CROSSING_REQUEST);
    usleep(1);
    submit(2, CROSSING_STEP);
    submit(3, CROSSING_REQUEST);
    run_pass();
    open_gate(1);
    RUN_UNTIL(started == 2 && tasks[0].is_done);

    alarms_ring(&service.alarms, tasks[1].item.queued_ns + 10 * NS_PER_S);
    ck_assert_int_eq(tasks[1].refusal, REFUSAL_QUEUE_TIMEOUT);
    ck_assert_int_eq(tasks[3].refusal, NOT_REFUSED);
    ck_assert_uint_eq(route_limit_count(&limit), 0);
}
END_TEST

START_TEST(withdrawing_frees_a_place_and_keeps_the_order)
{
    start_service("-t1 -q3");
    hold(4);
    ck_assert(!dispatch_has_room(service.dispatcher));
    ck_assert(!dispatch_withdraw(service.dispatcher, &tasks[0].item));
    ck_assert(dispatch_withdraw(service.dispatcher, &tasks[2].item));
    ck_assert(dispatch_has_room(service.dispatcher));
    submit(4, CROSSING_REQUEST);

    finish();
    ck_assert(tasks[2].place == 0 && !tasks[2].is_done);
    ck_assert(tasks[1].place == 2 && tasks[3].place == 3 && tasks[4].place == 4);
}
END_TEST

START_TEST(an_item_knows_whether_a_thread_was_free_for_it)
{
    start_service("-t2");
    for (int i = 0; i < 3; i++)
        submit(i, CROSSING_REQUEST);
    ck_assert(tasks[0].item.has_thread && tasks[1].item.has_thread && !tasks[2].item.has_thread);
}
END_TEST

START_TEST(only_requests_expire)
{
    start_service("-t1 --queue-timeout=5ms");
    hold(1);
    submit(1, CROSSING_STEP);
    submit(2, CROSSING_REQUEST);
    RUN_UNTIL(tasks[2].refusal == REFUSAL_QUEUE_TIMEOUT);

    finish();
    ck_assert(tasks[1].is_done && tasks[2].place == 0);
}
END_TEST

START_TEST(stuck_threads_get_stand_ins_up_to_as_many_again)
{
    start_service("-t1 --handler-timeout=5ms");
    hold(1);
    submit(1, CROSSING_STEP);
    submit(2, CROSSING_STEP);
    RUN_UNTIL(tasks[1].item.stuck);
    ck_assert_uint_eq(dispatch_stuck(service.dispatcher), 2);
    ck_assert(tasks[0].overdue_calls == 1 && tasks[1].overdue_calls == 1);
    ck_assert_int_eq(stuck_reports, 1);
    ck_assert(dispatch_withdraw(service.dispatcher, &tasks[2].item));

    finish();
    ck_assert_uint_eq(dispatch_stuck(service.dispatcher), 0);
}
END_TEST

static void run_nothing(struct item *item)
{
    (void)item;
}

static void cross_at_once(void)
{
    static const struct item_type instant = {run_nothing, done, refuse, NULL};

    tasks[0] = (struct task){.item.type = &instant};
    dispatch_submit(service.dispatcher, &tasks[0].item, CROSSING_REQUEST);
    RUN_UNTIL(tasks[0].is_done);
}

START_TEST(items_that_only_seemed_brief_each_get_a_thread)
{
    start_service("-t4");
    for (int i = 0; i < 2000 && !dispatch_expects_brief(service.dispatcher); i++)
        cross_at_once();
    for (int i = 0; i < 4; i++)
        submit(i, CROSSING_REQUEST);
    RUN_UNTIL(started == 4);

    usleep(1000);
    finish();
    ck_assert(!dispatch_expects_brief(service.dispatcher));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("dispatch", &tests);

    tcase_add_checked_fixture(tests, NULL, stop_service);
    tcase_add_test(tests, what_does_not_fit_is_refused_unless_it_was_let_in);
    tcase_add_test(tests, under_block_it_waits_and_stops_input);
    tcase_add_test(tests, begun_work_goes_first_even_in_a_full_pool_and_input_takes_its_turn);
    tcase_add_test(tests, steps_cannot_hold_a_request_for_ever);
    tcase_add_test(tests, one_deadline_covers_the_route_and_the_pool);
    tcase_add_test(tests, withdrawing_frees_a_place_and_keeps_the_order);
    tcase_add_test(tests, an_item_knows_whether_a_thread_was_free_for_it);
    tcase_add_test(tests, only_requests_expire);
    tcase_add_test(tests, stuck_threads_get_stand_ins_up_to_as_many_again);
    tcase_add_test(tests, items_that_only_seemed_brief_each_get_a_thread);
    return suite;
}
