#include "server/route/route.h"

#include "proto/http_reply.h"
#include "proto/pattern.h"
#include "proto/url.h"
#include "server/module/module.h"

#define MODULE_FLAGS                                                                 \
    ((unsigned)(TPOOLD_PREFIX | TPOOLD_QUICK | TPOOLD_SANDBOX | TPOOLD_STREAM_BODY | \
                TPOOLD_WEBSOCKET))
#define ESCAPE_BYTES 3

static bool is_method(const char *method)
{
    return http_is_field_name(span_of(method)) &&
           strpbrk(method, "*|abcdefghijklmnopqrstuvwxyz") == NULL;
}

static const char *flaw_of(const tpoold_route_t *declared, bool in_module)
{
    if (declared->handler == NULL)
        return "it has no handler";
    if (declared->method != NULL && !is_method(declared->method))
        return "its method must be one word in upper case, or NULL for any";
    if (in_module && (declared->flags & ~MODULE_FLAGS) != 0)
        return "it has an unknown flag";
    if (declared->max_waiting > 0 && declared->max_running == 0)
        return "its max_waiting needs a max_running";
    return pattern_flaw(span_of(declared->path));
}

int route_init(struct route *route, const tpoold_route_t *declared, tpoold_server_t *server,
               struct error *error)
{
    if (declared->path == NULL)
        return error_set(error, "a route has no path");

    const char *flaw = flaw_of(declared, server != NULL);
    if (flaw != NULL)
        return error_set(error, "route \"%.100s\": %s", declared->path, flaw);

    *route = (struct route){
        .method = span_of(declared->method != NULL ? declared->method : ""),
        .path = span_of(declared->path),
        .handler = declared->handler,
        .flags = declared->flags,
        .max_body = declared->max_body,
        .summary = declared->summary,
        .server = server,
    };
    if (server != NULL && declared->max_running > 0)
        route->limit = &server->limits[declared - server->routes];
    if (pattern_is_literal(route->path))
        route->flags |= ROUTE_PLAIN;
    return 0;
}

const char *route_method_name(const struct route *route)
{
    return route->method.size > 0 ? route->method.data : "any method on";
}

/* `text` without its first byte, be that plain or escaped. */
static struct span skip_byte(struct span text)
{
    char decoded[ESCAPE_BYTES];
    bool escaped = text.data[0] == '%' && text.size >= ESCAPE_BYTES &&
                   url_decode(decoded, (struct span){text.data, ESCAPE_BYTES}, URL_PATH) == 1;
    return span_after(text, escaped ? ESCAPE_BYTES : 1);
}

struct span route_subpath(const struct route *route, struct span path)
{
    if ((route->flags & ROUTE_PLAIN) == 0)
        return pattern_rest(route->path, path);

    size_t skip = route->path.size + (route->path.data[route->path.size - 1] != '/');
    for (; skip > 0 && path.size > 0; skip--)
        path = skip_byte(path);
    return path;
}
