/* Appends the query of each request that runs to the file that `--set ledger=` names, and replies
 * with the query and the body. A test can then tell what was accepted from what was answered. */
#include <fcntl.h>
#include <stdio.h>
#include <tpoold.h>
#include <unistd.h>

/* Long enough that a small pool counts as overloaded, and not as in a burst. */
#define SLOW_MICROSECONDS 10000

static int ledger;

static void answer(tpoold_request_t *request, void *state)
{
    size_t size;
    const void *body = tpoold_body(request, &size);

    (void)state;
    tpoold_write(request, body, size);
}

static void enter(tpoold_request_t *request)
{
    dprintf(ledger, "%s\n", tpoold_query(request));
    tpoold_print(request, tpoold_query(request));
}

static void at_once(tpoold_request_t *request)
{
    enter(request);
    answer(request, NULL);
}

static void slowly(tpoold_request_t *request)
{
    usleep(SLOW_MICROSECONDS);
    at_once(request);
}

static void in_steps(tpoold_request_t *request)
{
    enter(request);
    tpoold_continue(request, answer, NULL, TPOOLD_MILLISECOND);
}

/* A message starts with its name, and a NUL. */
static void on_message(tpoold_request_t *request, void *state)
{
    size_t size;
    const char *message = tpoold_body(request, &size);

    if (tpoold_cancelled(request))
        return;
    dprintf(ledger, "%s\n", message);
    tpoold_send_message(request, TPOOLD_BINARY, message, size);
    tpoold_read(request, on_message, state);
}

static void messages(tpoold_request_t *request)
{
    if (tpoold_accept_websocket(request))
        tpoold_read(request, on_message, NULL);
}

static int open_ledger(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "ledger");

    ledger = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    return ledger < 0 ? tpoold_fail("--set ledger= must name a file") : 0;
}

static const tpoold_route_t routes[] = {
    {.path = "/quick", .handler = at_once, .flags = TPOOLD_QUICK},
    {.path = "/slow", .handler = slowly},
    {.path = "/steps", .handler = in_steps},
    {.path = "/messages", .handler = messages, .flags = TPOOLD_WEBSOCKET},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = open_ledger);
