/* Sends the files under `--set root=FOLDER`. Query parameters add the other calls that a handler
 * might make around tpoold_send_file. */
#include <fcntl.h>
#include <stdlib.h>
#include <tpoold.h>
#include <unistd.h>

static int root = -1;

static void do_nothing(tpoold_request_t *request, void *state)
{
    (void)request;
    (void)state;
}

static void send_file(tpoold_request_t *request)
{
    const char *path = tpoold_subpath(request);
    const char *value = NULL;
    int flags = tpoold_param(request, "unreadable") != NULL ? O_WRONLY : O_RDONLY;

    tpoold_send_file(request, tpoold_open_beneath(root, path, flags),
                     tpoold_param(request, "untyped") != NULL ? NULL : tpoold_file_type(path));
    if ((value = tpoold_param(request, "etag")) != NULL)
        tpoold_add_header(request, "ETag", value);
    if ((value = tpoold_param(request, "status")) != NULL)
        tpoold_set_status(request, (int)strtol(value, NULL, 10));
    if (tpoold_param(request, "write") != NULL)
        tpoold_print(request, "more");
    if (tpoold_param(request, "continue") != NULL)
        tpoold_continue(request, do_nothing, NULL, 0);
    if (tpoold_param(request, "error") != NULL)
        tpoold_error(request, 410, "gone");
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
    {.path = "/files/*", .handler = send_file},
    {.path = "/quick/*", .handler = send_file, .flags = TPOOLD_QUICK},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop);
