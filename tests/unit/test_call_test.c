/* tpoold_test.h, through the library as it is installed. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/suite.h"
#include <tpoold_test.h>

#define SEND(...) tpoold_test_send(test, &(tpoold_test_request_t){__VA_ARGS__})
#define FLAGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static tpoold_test_t *test;
static int stops;
static int cancelled_steps;

/* The server has functions of these names too. */
int report(void);
int log_open(void);

int report(void)
{
    abort();
}

int log_open(void)
{
    abort();
}

static int start(tpoold_server_t *server)
{
    return tpoold_setting(server, "fail") != NULL ? tpoold_fail("as it was told to") : 0;
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    stops++;
}

static void describe(tpoold_request_t *request)
{
    const char *token = tpoold_header(request, "X-Token");

    tpoold_add_header(request, "X-Host", tpoold_header(request, "Host"));
    tpoold_printf(request, "%s %s %s %s %s", tpoold_method(request), tpoold_arg(request, "id"),
                  token != NULL ? token : "-", tpoold_peer(request), tpoold_body_text(request));
}

static void bracket_step(tpoold_request_t *request, void *state)
{
    size_t size;
    const char *piece = tpoold_body(request, &size);

    if (size > 0)
        tpoold_printf(request, "[%.*s]", (int)size, piece);
    if (!tpoold_read(request, bracket_step, state))
        tpoold_add_trailer(request, "X-Done", "yes");
}

static void bracket(tpoold_request_t *request)
{
    tpoold_read(request, bracket_step, NULL);
}

static void tick(tpoold_request_t *request, void *state)
{
    cancelled_steps += tpoold_cancelled(request);
    tpoold_print(request, "tick ");
    tpoold_continue(request, tick, state, 1);
}

static void ticks(tpoold_request_t *request)
{
    tick(request, NULL);
}

static void stall(tpoold_request_t *request)
{
    while (!tpoold_cancelled(request))
        usleep(1000);
}

static const tpoold_route_t routes[] = {
    {.path = "/users/{id}", .handler = describe},
    {.method = "POST", .path = "/bracket", .handler = bracket, .flags = TPOOLD_STREAM_BODY},
    {.path = "/ticks", .handler = ticks},
    {.path = "/stall", .handler = stall},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop);

static void begin(const char *const *flags)
{
    test = tpoold_test_start(&tpoold_module, flags);
    ck_assert_ptr_nonnull(test);
}

static void end(void)
{
    tpoold_test_stop(test);
    ck_assert_int_eq(stops, test != NULL);
}

static void expect(const tpoold_test_reply_t *reply, int status, const char *body, bool is_whole)
{
    ck_assert_int_eq(reply->status, status);
    ck_assert_str_eq(reply->body, body);
    ck_assert_uint_eq(reply->body_size, strlen(body));
    ck_assert(reply->is_whole == is_whole);
}

START_TEST(a_request_reaches_its_route)
{
    begin(NULL);
    const tpoold_test_reply_t *reply = tpoold_test_get(test, "/users/a%2Fb");
    expect(reply, 200, "GET a/b - 127.0.0.1 ", true);
    ck_assert_str_eq(tpoold_test_header(reply, "x-host"), "localhost");
    ck_assert_str_eq(tpoold_test_header(reply, "Content-Length"), "20");
    ck_assert_ptr_null(tpoold_test_header(reply, "X-Other"));

    reply =
        SEND(.target = "/users/7", .headers = "host: a.test\r\nX-Token: t", .body = reply->body);
    expect(reply, 200, "POST 7 t 127.0.0.1 GET a/b - 127.0.0.1 ", true);
    ck_assert_str_eq(tpoold_test_header(reply, "X-Host"), "a.test");
    expect(SEND(.method = "HEAD", .target = "/users/7"), 200, "", true);
    expect(SEND(.target = "/users/7", .body = ""), 200, "POST 7 - 127.0.0.1 ", true);
}
END_TEST

START_TEST(the_server_answers_what_it_would_on_a_socket)
{
    begin(FLAGS("--max-body", "3", "--log-level", "error"));
    ck_assert_int_eq(tpoold_test_get(test, "/get")->status, 404);
    ck_assert_int_eq(tpoold_test_get(test, "/bracket")->status, 405);
    ck_assert_int_eq(tpoold_test_get(test, "/a b")->status, 400);
    ck_assert_int_eq(tpoold_test_get(test, "/readyz")->status, 200);
    ck_assert_int_eq(SEND(.target = "/users/7", .body = "four")->status, 413);
    ck_assert_int_eq(SEND(.target = "/users/7", .body = "four", .piece_size = 1)->status, 413);
    expect(SEND(.target = "/bracket", .body = "four", .piece_size = 2), 200, "[fo]", false);
}
END_TEST

START_TEST(a_streamed_body_comes_in_its_pieces)
{
    begin(NULL);
    const tpoold_test_reply_t *reply = SEND(.target = "/bracket", .body = "abcde", .piece_size = 2);
    expect(reply, 200, "[ab][cd][e]", true);
    ck_assert_str_eq(tpoold_test_header(reply, "X-Done"), "yes");
}
END_TEST

START_TEST(a_large_body_is_whole)
{
    static char body[3 << 20];

    begin(FLAGS("--handler", "builtin"));
    for (size_t i = 0; i < sizeof(body); i++)
        body[i] = (char)(i % 251);
    const tpoold_test_reply_t *reply = SEND(.target = "/", .body = body, .body_size = sizeof(body));
    ck_assert_uint_eq(reply->body_size, sizeof(body));
    ck_assert_int_eq(memcmp(reply->body, body, sizeof(body)), 0);
}
END_TEST

START_TEST(a_client_that_leaves_cancels_the_next_step)
{
    begin(NULL);
    expect(SEND(.target = "/ticks", .leave_after = 10), 200, "tick tick ", false);
    ck_assert_int_eq(cancelled_steps, 1);
}
END_TEST

START_TEST(a_websocket_ends_at_its_handshake)
{
    begin(FLAGS("--handler", "builtin"));
    expect(SEND(.target = "/websocket/echo",
                .headers = "Upgrade: websocket\nConnection: upgrade\nSec-WebSocket-Version: 13\n"
                           "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=="),
           101, "", false);
}
END_TEST

START_TEST(deadlines_apply)
{
    begin(FLAGS("--handler-timeout", "20ms", "--log-level", "error"));
    ck_assert_int_eq(tpoold_test_get(test, "/stall")->status, 504);
}
END_TEST

START_TEST(a_start_can_fail)
{
    ck_assert_ptr_null(tpoold_test_start(&tpoold_module, FLAGS("--set", "fail=yes")));
    ck_assert_ptr_null(tpoold_test_start(&tpoold_module, FLAGS("--threads", "none")));
    ck_assert_ptr_null(tpoold_test_start(&tpoold_module, FLAGS("--help")));
}
END_TEST

START_TEST(a_module_needs_no_macro)
{
    static const tpoold_module_t plain = {.routes = routes, .stop = stop};

    test = tpoold_test_start(&plain, NULL);
    expect(tpoold_test_get(test, "/users/7"), 200, "GET 7 - 127.0.0.1 ", true);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("test call", &tests);

    tcase_add_checked_fixture(tests, NULL, end);
    tcase_add_test(tests, a_request_reaches_its_route);
    tcase_add_test(tests, the_server_answers_what_it_would_on_a_socket);
    tcase_add_test(tests, a_streamed_body_comes_in_its_pieces);
    tcase_add_test(tests, a_large_body_is_whole);
    tcase_add_test(tests, a_client_that_leaves_cancels_the_next_step);
    tcase_add_test(tests, a_websocket_ends_at_its_handshake);
    tcase_add_test(tests, deadlines_apply);
    tcase_add_test(tests, a_start_can_fail);
    tcase_add_test(tests, a_module_needs_no_macro);
    return suite;
}
