/* An exchange's state machine, driven by a wire that has no socket. */
#include "server/app/app.h"
#include "server/exchange/exchange.h"
#include "tests/unit/service_fixture.h"

#define KIB ((int64_t)1024)

static struct app *app;
static struct exchanges all;
static struct exchange_wire wire;
static const struct peer peer;
static int released;
static atomic_int runs;
static atomic_int cancelled_steps;

static void hello(tpoold_request_t *request)
{
    runs++;
    tpoold_print(request, "hello");
}

static void gated(tpoold_request_t *request)
{
    hello(request);
    sem_wait(&gate);
}

static void last_step(tpoold_request_t *request, void *state)
{
    (void)state;
    cancelled_steps += tpoold_cancelled(request);
    tpoold_print(request, "last");
}

static void two_steps(tpoold_request_t *request)
{
    tpoold_print(request, "first");
    tpoold_continue(request, last_step, NULL,
                    tpoold_param(request, "slow") ? 3600 * TPOOLD_SECOND : 1);
}

static void copy_step(tpoold_request_t *request, void *state)
{
    size_t size;
    const void *piece = tpoold_body(request, &size);

    cancelled_steps += tpoold_cancelled(request);
    tpoold_write(request, piece, size);
    tpoold_read(request, copy_step, state);
}

static void copy(tpoold_request_t *request)
{
    tpoold_read(request, copy_step, NULL);
}

static const tpoold_route_t routes[] = {
    {.path = "/hello", .handler = hello, .flags = TPOOLD_QUICK},
    {.path = "/gated", .handler = gated},
    {.path = "/steps", .handler = two_steps, .flags = TPOOLD_QUICK},
    {.path = "/copy", .handler = copy, .flags = TPOOLD_STREAM_BODY},
    TPOOLD_ROUTES_END,
};

static tpoold_route_t *copy_routes(const struct config *unused)
{
    (void)unused;
    return memcpy(malloc(sizeof(routes)), routes, sizeof(routes));
}

static uint64_t no_bytes(const struct config *unused, const struct head *head, uint64_t body_size)
{
    (void)unused;
    (void)head;
    (void)body_size;
    return 0;
}

static void wake(struct exchange *exchange)
{
    (void)exchange;
}

static void release(struct exchange *exchange)
{
    (void)exchange;
    released++;
}

static void start(const char *flags)
{
    static const struct app_tables tables = {.endpoints = copy_routes, .working_bytes = no_bytes};
    struct error error;

    start_service(flags);
    app = app_open(config, &tables, NULL, NULL, NULL, &error);
    ck_assert_msg(app != NULL, "%s", error.text);
    exchanges_open(&all, &service, &app->router, LISTENER_CLASS_SERVICE);
    wire =
        (struct exchange_wire){.size = sizeof(struct exchange), .wake = wake, .release = release};
    exchanges_add_wire(&all, &wire);
}

/* Every test ends with all of its memory given back. */
static void stop(void)
{
    open_gate(100);
    RUN_UNTIL(dispatch_outstanding(service.dispatcher) == 0);
    exchanges_close(&all);
    ck_assert_uint_eq(budget_used(&service.budget), 0);
    app_close(app);
    stop_service();
}

static struct exchange *receive(const char *target, int64_t length)
{
    struct exchange *exchange = exchange_open(&wire, &peer, 1);
    struct head *head = exchange_head(exchange);

    *head = (struct head){.method = SPAN("POST"), .query = span_of(target), .length = length};
    head->path = span_cut(&head->query, '?');
    exchange_set_head(exchange);
    exchange_admit(exchange);
    if (length == 0)
        exchange_end_body(exchange);
    return exchange;
}

static struct exchange *ask(const char *target)
{
    struct exchange *exchange = receive(target, 0);

    ck_assert(exchange_is_ready(exchange));
    exchange_submit(exchange);
    return exchange;
}

/* Waits for output, checks its body, and sends it. */
static void expect(struct exchange *exchange, const char *body, bool is_last)
{
    RUN_UNTIL(exchange_output(exchange) != NULL);

    const struct reply *reply = exchange_output(exchange);
    ck_assert(span_equals(buffer_span(&reply->body), span_of(body)));
    ck_assert(reply->is_last == is_last);
    exchange_sent(exchange, reply_size(reply));
    exchange_written(exchange);
    ck_assert(exchange_is_done(exchange) == is_last);
}

static void expect_refusal(struct exchange *exchange, int status)
{
    RUN_UNTIL(exchange_output(exchange) != NULL);
    ck_assert(exchange_is_refused(exchange));
    ck_assert_int_eq(exchange_output(exchange)->status, status);
    exchange_written(exchange);
    exchange_detach(exchange);
}

START_TEST(a_request_passes_through_each_state_and_counts_when_written)
{
    start("-t1");
    struct exchange *exchange = receive("/hello", 2);
    ck_assert(exchange_needs_body(exchange) && !exchange_is_ready(exchange));
    exchange_add_body(exchange, SPAN("ab"));
    exchange_end_body(exchange);
    ck_assert_int_eq(exchange->state, EXCHANGE_RECEIVING);
    exchange_submit(exchange);
    ck_assert_int_eq(exchange->state, EXCHANGE_RUNNING);

    RUN_UNTIL(exchange->state == EXCHANGE_SENDING);
    ck_assert(exchange_output(exchange)->has_head && exchange_output(exchange)->length == 5);
    ck_assert_uint_eq(stats_get(&slot.counters.requests), 0);
    expect(exchange, "hello", true);
    exchange_detach(exchange);
    ck_assert(stats_get(&slot.counters.requests) == 1 && released == 1);
}
END_TEST

START_TEST(a_step_waits_until_the_last_is_written)
{
    start("-t1");
    struct exchange *exchange = ask("/steps");
    RUN_UNTIL(exchange_output(exchange) != NULL);
    ck_assert_uint_eq(dispatch_outstanding(service.dispatcher), 0);
    expect(exchange, "first", false);
    expect(exchange, "last", true);
    exchange_detach(exchange);
    ck_assert_int_eq(cancelled_steps, 0);
}
END_TEST

START_TEST(a_detached_exchange_lasts_until_its_step_has_cleaned_up)
{
    start("-t1");
    struct exchange *exchange = ask("/steps?slow");
    expect(exchange, "first", false);
    exchange_detach(exchange);
    ck_assert(stats_get(&slot.counters.cancelled) == 1 && released == 0);
    RUN_UNTIL(released == 1);
    ck_assert_int_eq(cancelled_steps, 1);
}
END_TEST

START_TEST(a_detached_request_runs_only_if_a_thread_was_free)
{
    start("-t1");
    struct exchange *first = ask("/gated");
    exchange_detach(ask("/hello"));
    ck_assert_int_eq(released, 1);
    exchange_detach(first);
    open_gate(1);
    RUN_UNTIL(released == 2);
    ck_assert(runs == 1 && stats_get(&slot.counters.cancelled) == 2);
}
END_TEST

START_TEST(input_gathers_while_output_waits)
{
    start("-t1");
    struct exchange *exchange = receive("/copy", HEAD_LENGTH_UNKNOWN);
    ck_assert(!exchange_invites_body(exchange));
    exchange_submit(exchange);
    RUN_UNTIL(exchange_needs_body(exchange));

    exchange_add_body(exchange, SPAN("a"));
    RUN_UNTIL(exchange_output(exchange) != NULL);
    exchange_add_body(exchange, SPAN("b"));
    exchange_add_body(exchange, SPAN("c"));
    expect(exchange, "a", false);
    expect(exchange, "bc", false);
    ck_assert(exchange_needs_body(exchange));
    exchange_end_body(exchange);
    expect(exchange, "", true);
    exchange_detach(exchange);
}
END_TEST

START_TEST(a_step_gets_all_that_has_come_when_a_thread_takes_it)
{
    start("-t1");
    struct exchange *ahead = ask("/gated");
    struct exchange *exchange = receive("/copy", HEAD_LENGTH_UNKNOWN);
    exchange_submit(exchange);
    run_pass();

    exchange_add_body(exchange, SPAN("a"));
    exchange_add_body(exchange, SPAN("b"));
    exchange_end_body(exchange);
    open_gate(1);
    expect(exchange, "ab", true);
    exchange_detach(exchange);
    exchange_detach(ahead);
}
END_TEST

START_TEST(a_refusal_cuts_a_reply_that_has_begun)
{
    start("-t1 --max-body=3");
    struct exchange *exchange = receive("/copy", HEAD_LENGTH_UNKNOWN);
    exchange_add_body(exchange, SPAN("ab"));
    exchange_submit(exchange);
    expect(exchange, "ab", false);

    exchange_add_body(exchange, SPAN("cd"));
    ck_assert_int_eq(exchange_output(exchange)->ending, REPLY_CUT);
    expect_refusal(exchange, 0);
    RUN_UNTIL(released == 1);
    ck_assert(cancelled_steps == 1 && stats_get(&slot.counters.rejected[REFUSAL_TOO_LARGE]) == 1);
}
END_TEST

START_TEST(a_batch_shares_one_place_and_stops_at_a_stream)
{
    start("-t1 -q0");
    struct exchange *batch[] = {ask("/hello"), receive("/steps", 0), receive("/hello", 0)};
    exchange_follow(batch[1], batch[0]);
    exchange_follow(batch[2], batch[1]);
    ck_assert_uint_eq(dispatch_outstanding(service.dispatcher), 1);

    expect(batch[0], "hello", true);
    expect(batch[1], "first", false);
    expect(batch[1], "last", true);
    ck_assert(runs == 1 && exchange_is_ready(batch[2]));
    exchange_submit(batch[2]);
    expect(batch[2], "hello", true);
    for (size_t i = 0; i < ARRAY_SIZE(batch); i++)
        exchange_detach(batch[i]);
}
END_TEST

START_TEST(an_overdue_request_is_answered_while_its_thread_has_it)
{
    start("-t1 --handler-timeout=5ms");
    expect_refusal(ask("/gated"), 504);
    ck_assert(released == 0 && stats_get(&slot.counters.handler.sum_ns) == 0);
    open_gate(1);
    RUN_UNTIL(released == 1);
    ck_assert_uint_ge(stats_get(&slot.counters.handler.sum_ns), 4000000);
    ck_assert_uint_eq(stats_get(&slot.counters.requests), 0);
}
END_TEST

START_TEST(a_body_is_admitted_whole_or_refused_at_its_head)
{
    start("--max-buffered=1M");
    struct exchange *admitted = receive("/hello", 500 * KIB);
    ck_assert_uint_eq(exchange_body_space(admitted).iov_len, 500 * KIB);

    struct exchange *late = receive("/hello", 500 * KIB);
    ck_assert(!exchange_invites_body(late));
    expect_refusal(late, 503);
    expect_refusal(receive("/hello", 900 * KIB), 413);
    exchange_detach(admitted);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("exchange", &tests);

    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_add_test(tests, a_request_passes_through_each_state_and_counts_when_written);
    tcase_add_test(tests, a_step_waits_until_the_last_is_written);
    tcase_add_test(tests, a_detached_exchange_lasts_until_its_step_has_cleaned_up);
    tcase_add_test(tests, a_detached_request_runs_only_if_a_thread_was_free);
    tcase_add_test(tests, input_gathers_while_output_waits);
    tcase_add_test(tests, a_step_gets_all_that_has_come_when_a_thread_takes_it);
    tcase_add_test(tests, a_refusal_cuts_a_reply_that_has_begun);
    tcase_add_test(tests, a_batch_shares_one_place_and_stops_at_a_stream);
    tcase_add_test(tests, an_overdue_request_is_answered_while_its_thread_has_it);
    tcase_add_test(tests, a_body_is_admitted_whole_or_refused_at_its_head);
    return suite;
}
