/* A site under `--set root=FOLDER` that a `before` hook guards in part: by its route, or with
 * `--set by=path` by its path. Its hook and /defer also defer, and call pthread_exit. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

static int root = -1;
static bool goes_by_path;
static pthread_t loop;

static void note_cleanup(void *name)
{
    tpoold_log(TPOOLD_INFO, "cleaned up %s on %s", (char *)name,
               pthread_equal(pthread_self(), loop) ? "the loop" : "the pool");
    free(name);
}

static bool is_private(tpoold_request_t *request)
{
    const tpoold_route_t *route = tpoold_route(request);

    if (goes_by_path)
        return strncmp(tpoold_path(request), "/private/", strlen("/private/")) == 0;
    return route != NULL && route->data != NULL;
}

static bool before(tpoold_request_t *request)
{
    const tpoold_route_t *route = tpoold_route(request);

    tpoold_add_header(request, "X-Route", route != NULL ? route->path : "none");
    if (tpoold_header(request, "Defer") != NULL)
        tpoold_defer(request, note_cleanup, strdup(tpoold_header(request, "Defer")));
    if (tpoold_header(request, "Exit") != NULL)
        pthread_exit(NULL);
    if (!is_private(request) || tpoold_header(request, "Authorization") != NULL)
        return true;
    tpoold_error(request, 401, "log in");
    return false;
}

static void send_path(tpoold_request_t *request)
{
    tpoold_send_file(request, tpoold_open_beneath(root, tpoold_path(request), O_RDONLY), NULL);
}

static void send_subpath(tpoold_request_t *request)
{
    if (tpoold_param(request, "whole") != NULL)
        send_path(request);
    else
        tpoold_send_file(request, tpoold_open_beneath(root, tpoold_subpath(request), O_RDONLY),
                         NULL);
}

static void send_named(tpoold_request_t *request)
{
    tpoold_send_file(request, tpoold_open_beneath(root, tpoold_arg(request, "name"), O_RDONLY),
                     NULL);
}

static void send_site(tpoold_request_t *request)
{
    tpoold_send_folder(request, root,
                       tpoold_param(request, "whole") != NULL ? tpoold_path(request)
                                                              : tpoold_subpath(request));
}

static void last_step(tpoold_request_t *request, void *state)
{
    (void)state;
    tpoold_log(TPOOLD_INFO, "the last step");
    tpoold_print(request, "last");
    if (tpoold_param(request, "exit") != NULL)
        pthread_exit(NULL);
}

static void defer(tpoold_request_t *request)
{
    tpoold_defer(request, note_cleanup, strdup("first"));
    tpoold_defer(request, note_cleanup, strdup("second"));
    if (tpoold_param(request, "wait") != NULL) {
        tpoold_log(TPOOLD_INFO, "waiting");
        tpoold_print(request, "begun");
        tpoold_wait(request, "never", last_step, NULL, 0);
    } else if (tpoold_param(request, "step") != NULL) {
        tpoold_continue(request, last_step, NULL, 0);
    } else {
        last_step(request, NULL);
    }
}

static int start(tpoold_server_t *server)
{
    loop = pthread_self();
    goes_by_path = tpoold_setting(server, "by") != NULL;
    root = open(tpoold_setting(server, "root"), O_PATH | O_CLOEXEC);
    return root >= 0 ? 0 : tpoold_fail("cannot open the root");
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    close(root);
}

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/*", .handler = send_subpath},
    {.method = "GET", .path = "/private/*", .handler = send_path, .data = "staff"},
    {.method = "GET", .path = "/named/{name}", .handler = send_named},
    {.method = "GET", .path = "/named/private/*", .handler = send_path, .data = "staff"},
    {.path = "/site", .handler = send_site, .flags = TPOOLD_PREFIX},
    {.method = "GET", .path = "/site/private/*", .handler = send_path, .data = "staff"},
    {.path = "/defer", .handler = defer, .max_body = 10},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop, .before = before);
