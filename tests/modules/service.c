/* A `before` hook, routes with limits of their own, and waits on topics. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

static int fifo = -1;
static atomic_int screened;
static atomic_int started;

static void pass_gate(void)
{
    char token;

    if (read(fifo, &token, 1) != 1)
        abort();
}

static void deny(tpoold_request_t *request, void *state)
{
    (void)state;
    tpoold_error(request, 401, "denied by %s", tpoold_setting(tpoold_server(request), "realm"));
}

/* The header "Before" says what to do. */
static bool before(tpoold_request_t *request)
{
    const char *order = tpoold_header(request, "Before");
    size_t size;

    screened++;
    tpoold_body(request, &size);
    if (order == NULL)
        return size == 0;
    if (strcmp(order, "linger") == 0) {
        while (!tpoold_cancelled(request))
            usleep(1000);
        return true;
    }
    if (strcmp(order, "gate") == 0) {
        pass_gate();
        return true;
    }
    if (strcmp(order, "deny") == 0)
        deny(request, NULL);
    if (strcmp(order, "delay") == 0)
        tpoold_continue(request, deny, NULL, TPOOLD_MILLISECOND);
    if (strcmp(order, "both") == 0)
        tpoold_print(request, "an answer");
    if (strcmp(order, "mark") == 0) {
        tpoold_add_header(request, "Marked", "yes");
        tpoold_set_data(request, (void *)order);
    }
    return strcmp(order, "mark") == 0 || strcmp(order, "both") == 0;
}

static void tell_data(tpoold_request_t *request)
{
    const char *data = tpoold_data(request);

    tpoold_printf(request, "%s %s %d", data != NULL ? data : "-", tpoold_body_text(request),
                  (int)screened);
}

static void limited(tpoold_request_t *request)
{
    int place = ++started;

    pass_gate();
    tpoold_printf(request, "%d", place);
}

static void gated_step(tpoold_request_t *request, void *state)
{
    (void)state;
    limited(request);
}

static void limited_steps(tpoold_request_t *request)
{
    tpoold_print(request, "begun");
    tpoold_wait(request, "go", gated_step, NULL, 0);
}

static void woken(tpoold_request_t *request, void *state)
{
    (void)state;
    tpoold_print(request, tpoold_draining(tpoold_server(request)) ? "draining" : "woken");
}

static void await_topic(tpoold_request_t *request)
{
    tpoold_printf(request, "%d", (int)getpid());
    if (tpoold_param(request, "gated") != NULL)
        pass_gate();
    tpoold_wait(request, tpoold_arg(request, "topic"), woken, NULL,
                tpoold_param(request, "briefly") != NULL ? TPOOLD_MILLISECOND : 0);
}

static void woken_again(tpoold_request_t *request, void *state)
{
    woken(request, state);
    tpoold_wait(request, "again", woken_again, NULL, 0);
}

static void await_for_ever(tpoold_request_t *request)
{
    woken_again(request, NULL);
}

static void notify(tpoold_request_t *request)
{
    tpoold_notify(tpoold_server(request), tpoold_arg(request, "topic"));
    tpoold_set_status(request, 204);
}

static int start(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "gate");

    if (path != NULL)
        fifo = open(path, O_RDONLY | O_CLOEXEC);
    return 0;
}

static const tpoold_route_t routes[] = {
    {.path = "/data", .handler = tell_data},
    {.path = "/limited", .handler = limited, .max_running = 2, .max_waiting = 2},
    {.path = "/alone", .handler = limited_steps, .max_running = 1},
    {.path = "/wait/{topic}", .handler = await_topic},
    {.path = "/again", .handler = await_for_ever},
    {.path = "/notify/{topic}", .handler = notify},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .before = before);
