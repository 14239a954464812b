/* The plainest file server: each request opens its path beneath `--set root=FOLDER`. */
#include <fcntl.h>
#include <tpoold.h>

static int root = -1;

static void send_file(tpoold_request_t *request)
{
    const char *path = tpoold_path(request);

    tpoold_send_file(request, tpoold_open_beneath(root, path, O_RDONLY), tpoold_file_type(path));
}

static int start(tpoold_server_t *server)
{
    root = open(tpoold_setting(server, "root"), O_RDONLY | O_CLOEXEC);
    return root >= 0 ? 0 : tpoold_fail("cannot open the root");
}

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/*", .handler = send_file},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start);
