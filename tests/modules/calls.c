/* Makes the calls of tpoold.h, rightly and wrongly. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

#define PIECE_BYTES 65536

static atomic_long live_states;
static atomic_long steps_run;
static atomic_long cancellations;

static long long number(tpoold_request_t *request, const char *name, long long otherwise)
{
    const char *text = tpoold_param(request, name);
    return text != NULL ? strtoll(text, NULL, 10) : otherwise;
}

static void show(tpoold_request_t *request, const char *name, const char *value)
{
    if (value != NULL)
        tpoold_printf(request, "%s=%s\n", name, value);
}

static void facts(tpoold_request_t *request)
{
    show(request, "method", tpoold_method(request));
    show(request, "path", tpoold_path(request));
    show(request, "subpath", tpoold_subpath(request));
    show(request, "query", tpoold_query(request));
    show(request, "param", tpoold_param(request, "a b"));
    show(request, "header", tpoold_header(request, "x-thing"));
    show(request, "body", tpoold_body_text(request));
    show(request, "tls", tpoold_tls(request, TPOOLD_TLS_VERSION));
    show(request, "cipher", tpoold_tls(request, TPOOLD_TLS_CIPHER));
    show(request, "sni", tpoold_tls(request, TPOOLD_TLS_SERVER_NAME));
    show(request, "subject", tpoold_tls(request, TPOOLD_TLS_CLIENT_SUBJECT));
    tpoold_printf(request, "peer=%s:%u\n", tpoold_peer(request), tpoold_peer_port(request));
}

static void headers(tpoold_request_t *request)
{
    const char *name;
    const char *value;

    for (size_t cursor = 0; tpoold_next_header(request, &cursor, &name, &value);)
        show(request, name, value);
}

static void body(tpoold_request_t *request)
{
    size_t size;
    const void *data = tpoold_body(request, &size);

    tpoold_write(request, data, size);
}

/* Each parameter that is present makes one call. */
static void make(tpoold_request_t *request)
{
    if (tpoold_param(request, "status"))
        tpoold_set_status(request, (int)number(request, "status", 0));
    if (tpoold_param(request, "length"))
        tpoold_set_length(request, (uint64_t)number(request, "length", 0));
    if (tpoold_param(request, "name"))
        tpoold_add_header(request, tpoold_param(request, "name"), tpoold_param(request, "value"));
    if (tpoold_param(request, "sandbox"))
        tpoold_sandbox(request);
    if (tpoold_param(request, "text"))
        tpoold_print(request, tpoold_param(request, "text"));
    if (tpoold_param(request, "width"))
        tpoold_printf(request, "%*s", (int)number(request, "width", 0), "|");
    if (tpoold_param(request, "null"))
        tpoold_print(request, NULL);
    if (tpoold_param(request, "error"))
        tpoold_error(request, (int)number(request, "error", 0), "it went %s", "wrong");
}

static void make_step(tpoold_request_t *request, void *state)
{
    (void)state;
    make(request);
}

static void make_after_head(tpoold_request_t *request)
{
    tpoold_print(request, "first");
    tpoold_continue(request, make_step, NULL, 0);
}

static void make_after_delay(tpoold_request_t *request)
{
    tpoold_add_header(request, "X-Early", "kept");
    tpoold_continue(request, make_step, NULL, number(request, "ms", 1) * TPOOLD_MILLISECOND);
}

static void take_memory(tpoold_request_t *request)
{
    size_t size = (size_t)number(request, "alloc", 0);
    const char *memory = tpoold_alloc(request, size);

    tpoold_charge(request, (size_t)number(request, "charge", 0));
    if (memory != NULL)
        tpoold_print(request, size > 0 && memory[size - 1] != 0 ? "dirty" : "zeroed");
}

struct stream {
    long long left;
    size_t size;
    uint64_t delay_ns;
};

static void stream_step(tpoold_request_t *request, void *state)
{
    static const char piece[PIECE_BYTES];
    struct stream *stream = state;

    steps_run++;
    if (tpoold_cancelled(request))
        cancellations++;
    else
        tpoold_write(request, piece, stream->size);

    if (--stream->left == 0 || !tpoold_continue(request, stream_step, stream, stream->delay_ns)) {
        free(stream);
        live_states--;
    }
}

/* Its state is on the heap and counted, so a step that never runs, or runs twice, shows. */
static void stream(tpoold_request_t *request)
{
    struct stream *state = malloc(sizeof *state);
    if (state == NULL)
        return;

    live_states++;
    *state = (struct stream){number(request, "count", -1), (size_t)number(request, "size", 1),
                             number(request, "ms", 0) * TPOOLD_MILLISECOND};
    make(request);
    stream_step(request, state);
    if (tpoold_param(request, "twice"))
        tpoold_continue(request, make_step, NULL, 0);
}

static void wait_until_cancelled(tpoold_request_t *request)
{
    live_states++;
    while (!tpoold_cancelled(request))
        usleep(1000);
    cancellations++;
    live_states--;
}

static void counts(tpoold_request_t *request)
{
    tpoold_printf(request, "{\"live\": %ld, \"steps\": %ld, \"cancelled\": %ld}", (long)live_states,
                  (long)steps_run, (long)cancellations);
}

static void trailer(tpoold_request_t *request)
{
    tpoold_print(request, tpoold_trailer(request, "Sum"));
}

/* Each step asks for every kind of string, and the last shows them. */
static void ask_again(tpoold_request_t *request, void *state)
{
    const char *named[] = {tpoold_arg(request, "text"),    tpoold_param(request, "text"),
                           tpoold_header(request, "Text"), tpoold_cookie(request, "text"),
                           tpoold_form(request, "text"),   tpoold_trailer(request, "Text")};
    const char *name = NULL;
    const char *value = NULL;
    int *steps = state;

    for (size_t cursor = 0; tpoold_next_header(request, &cursor, &name, &value);) {
        if (strcmp(name, "Text") == 0)
            break;
    }
    if (++*steps < 1000) {
        tpoold_continue(request, ask_again, steps, 0);
        return;
    }
    for (size_t i = 0; i < sizeof(named) / sizeof(*named); i++)
        tpoold_printf(request, "%s\n", named[i]);
    tpoold_printf(request, "%s\n", value);
}

static void ask_in_every_step(tpoold_request_t *request)
{
    ask_again(request, tpoold_alloc(request, sizeof(int)));
}

static const tpoold_route_t routes[] = {
    {.path = "/facts", .handler = facts, .flags = TPOOLD_PREFIX},
    {.path = "/fields", .handler = headers},
    {.path = "/body", .handler = body, .flags = TPOOLD_SANDBOX, .summary = "the body again"},
    {.path = "/trailer", .handler = trailer},
    {.path = "/make", .handler = make, .flags = TPOOLD_QUICK},
    {.path = "/after-head", .handler = make_after_head},
    {.path = "/after-delay", .handler = make_after_delay},
    {.path = "/memory", .handler = take_memory},
    {.path = "/steps", .handler = stream},
    {.path = "/until-cancelled", .handler = wait_until_cancelled},
    {.path = "/again/{text}", .handler = ask_in_every_step},
    {.path = "/counts", .handler = counts},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes);
