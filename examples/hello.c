#include <tpoold.h>

static void hello(tpoold_request_t *request)
{
    const char *name = tpoold_param(request, "name");

    tpoold_printf(request, "hello, %s\n", name ? name : "world");
}

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/hello", .handler = hello, .flags = TPOOLD_QUICK},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes);
