/* The learned bound, in a simulated worker with seeded, random arrivals. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/work/bound.h"
#include "tests/unit/suite.h"

#define QUEUE 1024
#define MOST_THREADS 32
#define SEEDS 3

/* Times are in seconds. */
struct shape {
    double load; /* a multiple of the capacity */
    double handler;
    double patience;
    size_t threads;
    size_t cpus;           /* if the handlers compute */
    bool is_exponential;   /* the handler's time */
    bool stops_if_left;    /* the handler does */
    int trivial;           /* requests that take no time, for each other one */
    double hasty;          /* the part of the clients that have a tenth of the patience */
    double later_patience; /* from half time on, if it changes */
    double seconds;        /* if not 100 patiences */
};

struct request {
    double arrived, leaves, started, work, work_left;
    uint64_t finished_before;
    bool has_left, has_taught;
};

/* Of the requests that came after five patiences. */
struct result {
    double goodput;
    long refused, refused_late;
    size_t most_held;
};

struct worker {
    struct shape shape;
    unsigned short seed[3];
    double now;
    struct bound bound;
    struct request running[MOST_THREADS];
    size_t running_count;
    struct request waiting[QUEUE + MOST_THREADS];
    size_t waiting_count;
    double useful;
    struct result result;
};

static uint64_t ns(double seconds)
{
    return (uint64_t)(seconds * (double)NS_PER_S);
}

static double draw(struct worker *worker, double mean)
{
    return -mean * log(1 - erand48(worker->seed));
}

static bool counts(const struct worker *worker, const struct request *request)
{
    return request->arrived >= 5 * worker->shape.patience;
}

static size_t items(const struct worker *worker)
{
    return worker->running_count + worker->waiting_count;
}

static struct request take_oldest(struct worker *worker)
{
    struct request oldest = worker->waiting[0];

    memmove(worker->waiting, worker->waiting + 1, --worker->waiting_count * sizeof(oldest));
    return oldest;
}

/* Clients that have left give up their places, and the oldest of the others get the threads. */
static void settle(struct worker *worker)
{
    while (worker->waiting_count > 0 && (worker->waiting[0].leaves <= worker->now ||
                                         worker->running_count < worker->shape.threads)) {
        struct request request = take_oldest(worker);

        request.started = worker->now;
        if (request.leaves > worker->now)
            worker->running[worker->running_count++] = request;
    }
    bound_note_items(&worker->bound, items(worker));
    if (worker->bound.learned != 0)
        bound_review(&worker->bound, items(worker), ns(worker->now));
}

static void arrive(struct worker *worker, double patience)
{
    const struct shape *shape = &worker->shape;
    struct request request = {.arrived = worker->now, .finished_before = worker->bound.finished};

    request.leaves =
        worker->now + (erand48(worker->seed) < shape->hasty ? patience / 10 : patience);
    request.work = shape->is_exponential ? draw(worker, shape->handler) : shape->handler;
    if (erand48(worker->seed) * (shape->trivial + 1) >= 1)
        request.work = 1e-5;
    request.work_left = request.work;
    if (items(worker) < bound_limit(&worker->bound))
        worker->waiting[worker->waiting_count++] = request;
    else
        worker->result.refused += counts(worker, &request);
    worker->result.most_held = MAX(worker->result.most_held, items(worker));
}

static void teach(struct worker *worker, struct request *request, bool is_running)
{
    struct departure run = {ns(request->arrived),
                            ns(request->leaves),
                            ns(request->started - request->arrived),
                            ns(worker->now - request->started),
                            request->finished_before,
                            worker->shape.cpus};

    request->has_left = true;
    if (is_running && !bound_can_note_early(run))
        return;
    request->has_taught = true;
    if (!bound_note_departure(&worker->bound, run, items(worker), ns(worker->now)))
        return;
    while (worker->waiting_count > 0 && items(worker) > worker->bound.learned) {
        struct request oldest = take_oldest(worker);
        worker->result.refused_late += counts(worker, &oldest);
    }
}

static void finish(struct worker *worker, size_t index)
{
    struct request request = worker->running[index];

    worker->running[index] = worker->running[--worker->running_count];
    worker->bound.finished++;
    worker->bound.busy_ns += ns(worker->now - request.started);
    if (request.leaves > worker->now)
        worker->useful += counts(worker, &request) ? request.work : 0;
    else if (!request.has_taught)
        teach(worker, &request, false);
}

/* Moves time on to `until`, or to the end of a run before that. */
static void run_until(struct worker *worker, double until)
{
    size_t cpus = worker->shape.cpus;
    double speed = cpus != 0 ? MIN(1, (double)cpus / (double)worker->running_count) : 1;
    size_t first = SIZE_MAX;

    for (size_t i = 0; i < worker->running_count; i++) {
        double ends = worker->now + worker->running[i].work_left / speed;

        if (worker->shape.stops_if_left)
            ends = MIN(ends, MAX(worker->running[i].leaves, worker->now));
        if (ends < until) {
            until = ends;
            first = i;
        }
    }
    for (size_t i = 0; i < worker->running_count; i++)
        worker->running[i].work_left -= (until - worker->now) * speed;
    worker->now = until;
    for (size_t i = 0; cpus != 0 && i < worker->running_count; i++) {
        if (worker->running[i].leaves <= until && !worker->running[i].has_left)
            teach(worker, &worker->running[i], true);
    }
    if (first != SIZE_MAX)
        finish(worker, first);
    settle(worker);
}

static struct result simulate(struct shape shape, int seed)
{
    static struct worker worker;
    double seconds = shape.seconds != 0 ? shape.seconds : 100 * shape.patience;
    double servers = (double)(shape.cpus != 0 ? shape.cpus : shape.threads);
    double gap = shape.handler / servers / shape.load / (shape.trivial + 1);

    worker = (struct worker){.shape = shape,
                             .seed = {7, (unsigned short)seed, 11},
                             .bound = {.threads = shape.threads, .most = shape.threads + QUEUE}};
    while (worker.now < seconds) {
        double next = worker.now + draw(&worker, gap);
        bool is_later = shape.later_patience != 0 && next > seconds / 2;

        while (worker.now < next)
            run_until(&worker, next);
        arrive(&worker, is_later ? shape.later_patience : shape.patience);
        if (!is_later && shape.later_patience != 0)
            worker.result.most_held = 0;
        settle(&worker);
    }
    while (items(&worker) > 0)
        run_until(&worker, INFINITY);
    worker.result.goodput = worker.useful / servers / (seconds - 5 * shape.patience);
    return worker.result;
}

static void expect_goodput(struct shape shape, double least)
{
    static const double loads[] = {1.25, 3, 10};

    for (size_t i = 0; i < ARRAY_SIZE(loads) * SEEDS; i++) {
        shape.load = loads[i / SEEDS];
        struct result result = simulate(shape, (int)i);
        double late = (double)result.refused_late / (double)(result.refused + result.refused_late);

        ck_assert_msg(result.goodput >= least && late <= 0.1,
                      "%g s, %zu threads, %gx: goodput %.3f, and %.3f of the refusals are late",
                      shape.handler, shape.threads, shape.load, result.goodput, late);
    }
}

static void expect_no_refusal(struct shape shape)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        struct result result = simulate(shape, seed);
        ck_assert_int_eq(result.refused + result.refused_late, 0);
    }
}

START_TEST(handlers_that_sleep)
{
    expect_goodput((struct shape){.handler = 0.02, .patience = 0.3, .threads = 8}, 0.95);
    expect_goodput((struct shape){.handler = 0.2, .patience = 1, .threads = 32}, 0.95);
    expect_goodput((struct shape){.handler = 0.6, .patience = 1, .threads = 32}, 0.85);
    expect_goodput((struct shape){.handler = 0.2, .patience = 3, .threads = 1}, 0.9);
}
END_TEST

START_TEST(handlers_that_stop_when_their_client_leaves)
{
    expect_goodput(
        (struct shape){.handler = 0.2, .patience = 1, .threads = 32, .stops_if_left = true}, 0.95);
}
END_TEST

START_TEST(handlers_of_any_length)
{
    expect_goodput(
        (struct shape){.handler = 0.1, .patience = 1, .threads = 16, .is_exponential = true}, 0.9);
}
END_TEST

START_TEST(handlers_that_compute)
{
    expect_goodput((struct shape){.handler = 0.02, .patience = 1, .threads = 32, .cpus = 2}, 0.95);
    expect_goodput((struct shape){.handler = 0.05, .patience = 1, .threads = 32, .cpus = 1}, 0.9);
    expect_goodput((struct shape){.handler = 0.1, .patience = 1, .threads = 32, .cpus = 1}, 0.8);
}
END_TEST

/* Thirty-two runs of 50 ms share a CPU, so each takes 1.6 s. */
START_TEST(computing_runs_that_begin_just_before_their_clients_leave)
{
    struct bound bound = {.threads = 32, .most = 32 + QUEUE};

    for (int i = 0; i < 20; i++) {
        double now = 10 + i * 0.05;
        struct departure run = {ns(now - 1), ns(now), ns(0.995), ns(0.005), bound.finished, 1};

        if (!bound_can_note_early(run)) {
            run.thread_ns = ns(1.6);
            now += 1.6;
        }
        bound.finished++;
        bound.busy_ns += ns(1.6);
        bound_note_departure(&bound, run, 200, ns(now));
    }
    ck_assert(bound.learned > 0 && bound.learned < 20);
}
END_TEST

START_TEST(a_slow_route_beside_a_fast_one)
{
    expect_goodput(
        (struct shape){.handler = 1, .patience = 1.5, .threads = 32, .trivial = 30, .seconds = 40},
        0.85);
}
END_TEST

START_TEST(a_few_hasty_clients_cost_the_others_nothing)
{
    struct shape shape = {
        .load = 0.9, .handler = 0.1, .patience = 1.2, .threads = 8, .hasty = 0.05};

    shape.seconds = 2000;
    expect_no_refusal(shape);
    shape.threads = 32;
    shape.cpus = 2;
    shape.handler = 0.01;
    shape.seconds = 500;
    expect_no_refusal(shape);
}
END_TEST

START_TEST(clients_that_time_out_with_no_queue_are_never_refused)
{
    struct shape shape = {.load = 0.5, .handler = 2, .patience = 1, .threads = 32};

    expect_no_refusal(shape);
    shape.stops_if_left = true;
    expect_no_refusal(shape);
}
END_TEST

START_TEST(clients_that_become_patient_get_the_whole_queue_again)
{
    struct shape shape = {
        .load = 3, .handler = 0.1, .patience = 1, .threads = 8, .later_patience = 1000};

    ck_assert_uint_eq(simulate(shape, 0).most_held, shape.threads + QUEUE);
}
END_TEST

START_TEST(clients_that_all_leave_at_once_teach_nothing_however_often)
{
    struct bound bound = {.threads = 32, .most = 32 + QUEUE};

    for (int end = 11; end < 20; end++) {
        bound_note_items(&bound, 32);
        for (uint64_t i = 0; i < 32; i++) {
            struct departure run = {.arrived_ns = ns(end - 1) + i * NS_PER_MS,
                                    .left_ns = ns(end) + i * NS_PER_US,
                                    .waited_ns = ns(0.95),
                                    .thread_ns = ns(0.1)};

            bound.busy_ns += run.thread_ns;
            ck_assert(!bound_note_departure(&bound, run, 200, ns(end + 0.1)));
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("bound", &tests);

    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, handlers_that_sleep);
    tcase_add_test(tests, handlers_that_stop_when_their_client_leaves);
    tcase_add_test(tests, handlers_of_any_length);
    tcase_add_test(tests, handlers_that_compute);
    tcase_add_test(tests, computing_runs_that_begin_just_before_their_clients_leave);
    tcase_add_test(tests, a_slow_route_beside_a_fast_one);
    tcase_add_test(tests, a_few_hasty_clients_cost_the_others_nothing);
    tcase_add_test(tests, clients_that_time_out_with_no_queue_are_never_refused);
    tcase_add_test(tests, clients_that_become_patient_get_the_whole_queue_again);
    tcase_add_test(tests, clients_that_all_leave_at_once_teach_nothing_however_often);
    return suite;
}
