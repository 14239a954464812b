/* Routes that overlap in every allowed way. Each says in a header which it is. */
#include <tpoold.h>

#define HANDLER(name)                                   \
    static void name(tpoold_request_t *request)         \
    {                                                   \
        tpoold_add_header(request, "X-Route", #name);   \
        tpoold_print(request, tpoold_subpath(request)); \
    }

HANDLER(get_a)
HANDLER(put_a)
HANDLER(below_a)
HANDLER(below_a_b)
HANDLER(any_m)
HANDLER(get_m)
HANDLER(get_h)
HANDLER(head_h)
HANDLER(accented)

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/a", .handler = below_a, .flags = TPOOLD_PREFIX},
    {.method = "GET", .path = "/a", .handler = get_a},
    {.method = "PUT", .path = "/a", .handler = put_a},
    {.method = "PURGE", .path = "/a/b/", .handler = below_a_b, .flags = TPOOLD_PREFIX},
    {.method = "GET", .path = "/a/b/", .handler = below_a_b, .flags = TPOOLD_PREFIX},
    {.method = "DELETE", .path = "/a/", .handler = below_a, .flags = TPOOLD_PREFIX},
    {.path = "/m", .handler = any_m},
    {.method = "GET", .path = "/m", .handler = get_m},
    {.method = "HEAD", .path = "/h", .handler = head_h},
    {.method = "GET", .path = "/h", .handler = get_h},
    {.method = "GET", .path = "/caf\xc3\xa9 100%", .handler = accented, .flags = TPOOLD_PREFIX},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes);
