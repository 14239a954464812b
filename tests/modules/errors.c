/* Fails in every way, behind a hook that adds a header, and words the server's errors as JSON. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

static int root = -1;

static bool asks_for(tpoold_request_t *request, const char *call)
{
    return strcmp(tpoold_arg(request, "call"), call) == 0;
}

static bool before(tpoold_request_t *request)
{
    const char *order = tpoold_header(request, "Before");

    tpoold_add_header(request, "X-Request-Id", "7");
    if (order != NULL && strcmp(order, "deny") == 0)
        tpoold_error(request, 401, "log in");
    if (order != NULL && strcmp(order, "type") == 0)
        tpoold_add_header(request, "Content-Type", "text/html");
    return true;
}

static const char *format_error(const tpoold_problem_t *problem, char *body, size_t size)
{
    (void)snprintf(body, size,
                   "{\"status\": %d, \"reason\": \"%s\", \"message\": \"%s\", \"path\": \"%s\"}",
                   problem->status, problem->reason, problem->message, problem->path);
    return strcmp(problem->path, "/plain") != 0 ? "application/problem+json" : NULL;
}

static void tell_secret(tpoold_request_t *request, void *state)
{
    (void)state;
    tpoold_set_status(request, 200);
    tpoold_print(request, "SECRET");
}

static void slip(tpoold_request_t *request)
{
    tpoold_add_header(request, "X-Before", "1");
    tpoold_error(request, 403, "no");
    tpoold_add_header(request, "X-After", tpoold_cancelled(request) ? "cancelled" : "going on");
    if (asks_for(request, "write"))
        tell_secret(request, NULL);
    if (asks_for(request, "error"))
        tpoold_error(request, 200, "SECRET");
    if (asks_for(request, "file"))
        tpoold_send_file(request, tpoold_open_beneath(root, "secret", O_RDONLY), "text/html");
    if (asks_for(request, "folder"))
        tpoold_send_folder(request, root, "secret");
    if (asks_for(request, "step"))
        tpoold_continue(request, tell_secret, NULL, 0);
    if (asks_for(request, "length"))
        tpoold_add_header(request, "Content-Length", "6");
    if (asks_for(request, "trailer"))
        tpoold_add_trailer(request, "Sum", "SECRET");
    if (asks_for(request, "mistake"))
        tpoold_print(request, NULL);
    if (asks_for(request, "type"))
        tpoold_add_header(request, "Content-Type", "application/json");
}

static void pass_null(tpoold_request_t *request)
{
    static const struct {
        const char *name;
        const char *(*call)(tpoold_request_t *request, const char *name);
    } getters[] = {{"arg", tpoold_arg},       {"param", tpoold_param}, {"header", tpoold_header},
                   {"cookie", tpoold_cookie}, {"form", tpoold_form},   {"trailer", tpoold_trailer}};
    const char *absent = tpoold_param(request, "absent");

    for (size_t i = 0; i < sizeof(getters) / sizeof(getters[0]); i++) {
        if (asks_for(request, getters[i].name))
            tpoold_print(request, getters[i].call(request, NULL));
    }
    if (asks_for(request, "body"))
        tpoold_print(request, tpoold_body(request, NULL));
    if (asks_for(request, "next_header"))
        tpoold_next_header(request, &(size_t){0}, NULL, NULL);
    if (asks_for(request, "printf"))
        tpoold_printf(request, NULL);
    if (asks_for(request, "error"))
        tpoold_error(request, 404, NULL);
    if (asks_for(request, "defer"))
        tpoold_defer(request, NULL, NULL);
    if (asks_for(request, "send_folder"))
        tpoold_send_folder(request, root, NULL);
    if (asks_for(request, "others")) {
        tpoold_notify(tpoold_server(request), tpoold_setting(tpoold_server(request), absent));
        tpoold_log(TPOOLD_INFO, NULL);
        tpoold_printf(request, "%s %d", tpoold_file_type(absent),
                      tpoold_open_beneath(root, absent, O_RDONLY));
    }
}

static void send_file(tpoold_request_t *request)
{
    tpoold_send_folder(request, root, tpoold_subpath(request));
    tpoold_set_header(request, "Content-Type", "text/html");
}

static void typed(tpoold_request_t *request)
{
    tpoold_add_header(request, "content-type", "text/csv");
    tpoold_print(request, "a,b");
}

static void greedy(tpoold_request_t *request)
{
    tpoold_charge(request, (size_t)1 << 40);
}

static void linger(tpoold_request_t *request)
{
    while (!tpoold_cancelled(request)) {
        tpoold_set_header(request, "X-Request-Id", "changed");
        usleep(1000);
    }
}

static void open_socket(tpoold_request_t *request)
{
    if (!tpoold_accept_websocket(request))
        tpoold_error(request, 400, "connect with a WebSocket");
}

static int start(tpoold_server_t *server)
{
    root = open(tpoold_setting(server, "root"), O_PATH | O_CLOEXEC);
    return root >= 0 ? 0 : tpoold_fail("cannot open the root");
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    close(root);
}

static const tpoold_route_t routes[] = {
    {.path = "/slip/{call}", .handler = slip},
    {.path = "/null/{call}", .handler = pass_null},
    {.method = "GET", .path = "/files/*", .handler = send_file},
    {.path = "/typed", .handler = typed},
    {.path = "/greedy", .handler = greedy},
    {.path = "/linger", .handler = linger},
    {.path = "/socket", .handler = open_socket},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop, .before = before,
              .format_error = format_error);
