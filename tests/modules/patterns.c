/* Patterns that overlap each other and plain routes. Each says which it is, and what it took. */
#include <tpoold.h>

static void show(tpoold_request_t *request, const char *route)
{
    const char *id = tpoold_arg(request, "id");
    const char *part = tpoold_arg(request, "part");

    tpoold_printf(request, "%s id=%s part=%s rest=%s", route, id != NULL ? id : "-",
                  part != NULL ? part : "-", tpoold_subpath(request));
}

#define HANDLER(name)                           \
    static void name(tpoold_request_t *request) \
    {                                           \
        show(request, #name);                   \
    }

HANDLER(me)
HANDLER(my_posts)
HANDLER(user)
HANDLER(remove_user)
HANDLER(user_part)
HANDLER(user_files)
HANDLER(files)
HANDLER(store)
HANDLER(group)
HANDLER(verb)
HANDLER(document)
HANDLER(archive)
HANDLER(version)

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/users/{id}/files/*", .handler = user_files},
    {.method = "GET", .path = "/users/{id}/{part}", .handler = user_part},
    {.method = "GET", .path = "/users/{id}", .handler = user},
    {.method = "DELETE", .path = "/users/{part}", .handler = remove_user},
    {.method = "GET", .path = "/users/me", .handler = me},
    {.method = "GET", .path = "/users/me/posts", .handler = my_posts},
    {.method = "GET", .path = "/files/*", .handler = files},
    {.method = "GET", .path = "/files/kv", .handler = store, .flags = TPOOLD_PREFIX},
    {.method = "GET", .path = "/groups/{id}", .handler = group, .flags = TPOOLD_PREFIX},
    {.method = "GET", .path = "/things:batch", .handler = verb},
    {.method = "GET", .path = "/users/{id}.gz", .handler = document},
    {.method = "GET", .path = "/users/{id}.tar.gz", .handler = archive},
    {.method = "GET", .path = "/users/v{id}:run/log", .handler = version},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes);
