/* Replacing the scripted routes while requests hold the old ones. */
#include "server/app/scripted.h"

#include "server/app/app.h"
#include "server/exchange/exchange.h"
#include "server/worker/tables.h"
#include "tests/unit/service_fixture.h"

static struct sequences *sequences;
static struct app *app;
static struct exchanges all;
static struct exchange_wire wire;
static const struct peer peer;
static struct error error;

/* The link wraps the call, which shows when a set is freed. */
void __real_arena_free(struct arena *arena);
void __wrap_arena_free(struct arena *arena);

static const struct arena *watched;

void __wrap_arena_free(struct arena *arena)
{
    if (arena == watched)
        watched = NULL;
    __real_arena_free(arena);
}

static void ignore(struct exchange *exchange)
{
    (void)exchange;
}

static void start(void)
{
    start_service("--fallback /status/418");
    sequences = sequences_new();
    app = app_open(config, &tables_builtin, NULL, sequences, NULL, &error);
    ck_assert_msg(app != NULL, "%s", error.text);
    exchanges_open(&all, &service, &app->router, LISTENER_CLASS_SERVICE);
    wire =
        (struct exchange_wire){.size = sizeof(struct exchange), .wake = ignore, .release = ignore};
    exchanges_add_wire(&all, &wire);
}

static void stop(void)
{
    exchanges_close(&all);
    app_close(app);
    sequences_free(sequences);
    stop_service();
}

/* The text is gone before the routes are used. */
static struct route_set *build(const char *text, uint64_t epoch)
{
    char *line = strdup(text);
    struct route_set *set =
        scripted_routes_new(&app->router, &line, 1,
                            (struct scripted_terms){.files = &app->files, .epoch = epoch}, &error);

    explicit_bzero(line, strlen(text));
    free(line);
    return set;
}

static const struct arena *use(const char *text, uint64_t epoch)
{
    struct router_sets sets = {.routes = build(text, epoch)};
    ck_assert_msg(sets.routes != NULL, "%s", error.text);

    const struct arena *arena = route_set_arena(sets.routes);
    router_use(&app->router, sets);
    router_release(&sets);
    return arena;
}

static struct exchange *receive(const char *path)
{
    struct exchange *exchange = exchange_open(&wire, &peer, 1);

    *exchange_head(exchange) = (struct head){.method = SPAN("GET"), .path = span_of(path)};
    exchange_set_head(exchange);
    exchange_admit(exchange);
    exchange_end_body(exchange);
    return exchange;
}

static const struct reply *run(struct exchange *exchange)
{
    exchange_submit(exchange);
    RUN_UNTIL(exchange_output(exchange) != NULL);
    return exchange_output(exchange);
}

static int status_of(const char *path)
{
    struct exchange *exchange = receive(path);
    int status = run(exchange)->status;

    exchange_detach(exchange);
    return status;
}

START_TEST(a_replaced_set_lasts_until_its_last_request_ends)
{
    watched = use("/x /sleep/0?body=old", 1);
    struct exchange *first = receive("/x");
    struct exchange *second = receive("/x");

    use("/x /status/201", 2);
    ck_assert_int_eq(status_of("/x"), 201);
    exchange_detach(first);
    ck_assert(span_equals(run(second)->borrowed, SPAN("old")));
    ck_assert_ptr_nonnull(watched);
    exchange_detach(second);
    ck_assert_ptr_null(watched);
}
END_TEST

START_TEST(each_set_is_replaced_alone)
{
    struct router_sets sets = {
        .fallback = scripted_fallback_new(&app->router, NULL, (struct scripted_terms){0}, &error)};

    use("/x /status/201", 1);
    ck_assert_int_eq(status_of("/y"), 418);
    router_use(&app->router, sets);
    router_release(&sets);
    ck_assert_int_eq(status_of("/x"), 201);
    ck_assert_int_eq(status_of("/y"), 404);
}
END_TEST

START_TEST(only_a_new_epoch_restarts_a_sequence)
{
    use("/x /sleep/0?sequence=500,501", 1);
    ck_assert_int_eq(status_of("/x"), 500);
    use("/x /sleep/0?sequence=500,501", 1);
    ck_assert_int_eq(status_of("/x"), 501);
    use("/x /sleep/0?sequence=500,501", 2);
    ck_assert_int_eq(status_of("/x"), 500);
}
END_TEST

START_TEST(a_file_is_refused_unless_the_terms_allow_it)
{
    ck_assert_ptr_null(build("/x /sleep/0?FILE=Makefile", 1));
    ck_assert_str_eq(error.text,
                     "--route '/x /sleep/0?FILE=Makefile': file must be given in a flag, "
                     "the environment or the config file, and never first over the network");
}
END_TEST

static const struct {
    const char *route, *path, *label;
    bool is_quick;
} facts[] = {
    {"get /u/{id} /sleep/0?size=16k", "/u/7", "GET /u/{id}", true},
    {"/u/* /sleep/0?size=17k", "/u/7", "/u/*", false},
    {"/u /sleep/0..1us", "/u", "/u", false},
    {"/u /burn/1us", "/u", "/u", false},
    {"/u /post", "/u", "/u", true}, /* its 405 */
    {"/u /get", "/v", "fallback", true},
    {"/u /get", "/bytes/1", "GET /bytes/*", true},
    {"/u /get", "/sleep/1", "/sleep/*", false},
    {"/u /get", "/post", "none", true},
};

START_TEST(a_route_has_its_label_and_is_quick_if_it_takes_no_time)
{
    use(facts[_i].route, 1);
    struct exchange *exchange = receive(facts[_i].path);

    ck_assert_str_eq(exchange->request.input.route->label, facts[_i].label);
    ck_assert(exchange_is_quick(exchange) == facts[_i].is_quick);
    exchange_detach(exchange);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("scripted", &tests);

    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, a_replaced_set_lasts_until_its_last_request_ends);
    tcase_add_test(tests, each_set_is_replaced_alone);
    tcase_add_test(tests, only_a_new_epoch_restarts_a_sequence);
    tcase_add_test(tests, a_file_is_refused_unless_the_terms_allow_it);
    tcase_add_loop_test(tests, a_route_has_its_label_and_is_quick_if_it_takes_no_time, 0,
                        ARRAY_SIZE(facts));
    return suite;
}
