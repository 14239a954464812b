/* WebSockets as a module has them. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

static int fifo = -1;
static atomic_uint heard;
static atomic_uint cancelled;

static void say(tpoold_request_t *request, const char *text)
{
    tpoold_send_message(request, TPOOLD_TEXT, text, strlen(text));
}

static bool is_over(tpoold_request_t *request)
{
    if (!tpoold_cancelled(request))
        return false;
    cancelled++;
    return true;
}

static void make_mistake(tpoold_request_t *request, const char *kind)
{
    if (strcmp(kind, "text") == 0)
        tpoold_send_message(request, TPOOLD_TEXT, "\xff", 1);
    else if (strcmp(kind, "type") == 0)
        tpoold_send_message(request, TPOOLD_NO_MESSAGE, "", 0);
    else if (strcmp(kind, "null") == 0)
        tpoold_send_message(request, TPOOLD_BINARY, NULL, 1);
    else if (strcmp(kind, "code") == 0)
        tpoold_close_websocket(request, 1005, NULL);
    else if (strcmp(kind, "status") == 0)
        tpoold_set_status(request, 200);
    else if (strcmp(kind, "again") == 0)
        tpoold_accept_websocket(request);
    else
        tpoold_print(request, "not a frame");
}

/* With no pause, if there is a `state`. */
static void tick(tpoold_request_t *request, void *state)
{
    if (is_over(request))
        return;
    say(request, "tick");
    tpoold_continue(request, tick, state, state != NULL ? 0 : TPOOLD_MILLISECOND);
}

static void obey(tpoold_request_t *request, void *state);

static void after_nap(tpoold_request_t *request, void *state)
{
    if (!is_over(request))
        tpoold_read(request, obey, state);
}

/* A binary message comes back twice. Text is a command, or comes back once. */
static void obey(tpoold_request_t *request, void *state)
{
    if (is_over(request))
        return;
    heard++;

    size_t size = 0;
    const void *bytes = tpoold_body(request, &size);
    bool is_binary = tpoold_message_type(request) == TPOOLD_BINARY;
    const char *text = is_binary ? "" : tpoold_body_text(request);
    char token = 0;

    if (strcmp(text, "end") == 0)
        return;
    if (strcmp(text, "tick") == 0) {
        tick(request, request);
        return;
    }
    if (strcmp(text, "yawn") == 0) {
        say(request, text);
        tpoold_continue(request, after_nap, state, 0);
        return;
    }
    if (strncmp(text, "nap ", 4) == 0) {
        tpoold_continue(request, after_nap, state,
                        strtoull(text + 4, NULL, 10) * TPOOLD_MILLISECOND);
        return;
    }
    if (is_binary) {
        tpoold_send_message(request, TPOOLD_BINARY, bytes, size);
        tpoold_send_message(request, TPOOLD_BINARY, bytes, size);
    } else if (strncmp(text, "close ", 6) == 0) {
        tpoold_close_websocket(request, 4000, text + 6);
    } else if (strncmp(text, "mistake ", 8) == 0) {
        make_mistake(request, text + 8);
    } else if (strcmp(text, "gate") != 0 || read(fifo, &token, 1) == 1) {
        say(request, text);
    }
    tpoold_read(request, obey, state);
}

static void commands(tpoold_request_t *request)
{
    if (tpoold_header(request, "X-Unwelcome") != NULL) {
        tpoold_error(request, 401, "go away");
    } else if (!tpoold_accept_websocket(request)) {
        tpoold_print(request, "plain");
    } else {
        tpoold_add_header(request, "X-Welcome", "yes");
        say(request, "hello");
        tpoold_read(request, obey, NULL);
    }
}

static void ticks(tpoold_request_t *request)
{
    if (tpoold_accept_websocket(request))
        tick(request, NULL);
}

static void once(tpoold_request_t *request)
{
    tpoold_accept_websocket(request);
    say(request, "only this");
}

static void backlog(tpoold_request_t *request, void *state)
{
    static const char message[60000];

    for (int i = 0; i < 100 && !tpoold_cancelled(request); i++)
        tpoold_send_message(request, TPOOLD_BINARY, message, sizeof(message));
    tpoold_read(request, obey, state);
}

static void begin_backlog(tpoold_request_t *request)
{
    if (!tpoold_accept_websocket(request))
        return;
    if (tpoold_param(request, "later") != NULL)
        tpoold_continue(request, backlog, NULL, 0);
    else
        backlog(request, NULL);
}

static void counts(tpoold_request_t *request)
{
    tpoold_printf(request, "{\"heard\": %u, \"cancelled\": %u}", heard, cancelled);
}

static int open_fifo(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "gate");

    fifo = path != NULL ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return 0;
}

static const tpoold_route_t routes[] = {
    {.path = "/commands", .handler = commands, .flags = TPOOLD_WEBSOCKET},
    {.path = "/short", .handler = commands, .flags = TPOOLD_WEBSOCKET, .max_body = 10},
    {.path = "/unflagged", .handler = commands},
    {.path = "/ticks", .handler = ticks, .flags = TPOOLD_WEBSOCKET},
    {.path = "/once", .handler = once, .flags = TPOOLD_WEBSOCKET},
    {.path = "/backlog", .handler = begin_backlog, .flags = TPOOLD_WEBSOCKET},
    {.path = "/counts", .handler = counts},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = open_fifo);
