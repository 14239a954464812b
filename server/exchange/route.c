#include "server/exchange/route.h"

#include "proto/http_reply.h"
#include "proto/url.h"

#define MODULE_FLAGS \
    ((unsigned)(TPOOLD_PREFIX | TPOOLD_QUICK | TPOOLD_SANDBOX | TPOOLD_STREAM_BODY))
#define ESCAPE_BYTES 3

static const char *flaw_of_path(const char *path)
{
    if (path[0] != '/')
        return "its path must start with a slash";
    if (strchr(path, '?') != NULL)
        return "its path cannot hold a query";
    if (strlen(path) > ROUTE_MAX_PATH)
        return "its path is longer than 255 bytes";
    return NULL;
}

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
    return flaw_of_path(declared->path);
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
    return 0;
}

const char *route_method_name(const struct route *route)
{
    return route->method.size > 0 ? route->method.data : "any method on";
}

bool route_clashes(const struct route *a, const struct route *b)
{
    if (!span_equals(a->path, b->path))
        return false;

    /* One author may refine a route of their own. Between two, that would be an accident. */
    if (a->server != b->server && (route_rank(a, b->method) > 0 || route_rank(b, a->method) > 0))
        return true;
    return span_equals(a->method, b->method) && ((a->flags ^ b->flags) & TPOOLD_PREFIX) == 0;
}

struct span route_decode_path(struct span path, struct route_scratch *scratch)
{
    path.size = MIN(path.size, sizeof scratch->bytes);
    if (memchr(path.data, '%', path.size) == NULL)
        return path;
    return (struct span){scratch->bytes, url_decode(scratch->bytes, path, URL_PATH)};
}

bool route_takes_path(const struct route *route, struct span decoded_path)
{
    if ((route->flags & TPOOLD_PREFIX) == 0)
        return span_equals(decoded_path, route->path);
    return span_starts_with(decoded_path, route->path) &&
           route_splits_at(decoded_path, route->path.size);
}

int route_rank(const struct route *route, struct span method)
{
    int exactness = (route->flags & TPOOLD_PREFIX) != 0 ? 0 : 3;

    if (route->method.size == 0)
        return exactness + 1;
    if (span_equals(route->method, method))
        return exactness + 3;
    if (span_equals(method, SPAN("HEAD")) && span_equals(route->method, SPAN("GET")))
        return exactness + 2;
    return 0;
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
    size_t skip = route->path.size + (route->path.data[route->path.size - 1] != '/');

    for (; skip > 0 && path.size > 0; skip--)
        path = skip_byte(path);
    return path;
}
