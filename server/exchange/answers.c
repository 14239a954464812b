#include "server/exchange/answers.h"

#include "server/exchange/builtin.h"

/* Adds `method` to the list that starts at `start` and ends the buffer, unless it is there. */
static void list_method(struct buffer *lines, size_t start, struct span method)
{
    if (lines->size > start) {
        struct span listed = {lines->data + start, lines->size - start};
        struct span item;
        while (span_next_item(&listed, ',', &item)) {
            if (span_equals(item, method))
                return;
        }
        buffer_append_text(lines, ", ");
    }
    buffer_append(lines, method.data, method.size);
}

/* "Any" has no spelling in Allow, so the common methods stand for it. */
static struct span methods_of(const struct route *route)
{
    if (route->method.size == 0)
        return SPAN("GET, HEAD, POST, PUT, PATCH, DELETE");
    return span_equals(route->method, SPAN("GET")) ? SPAN("GET, HEAD") : route->method;
}

static void add_allow(tpoold_request_t *request)
{
    struct route_scratch scratch;
    struct span path = route_decode_path(request_routed_path(request), &scratch);
    struct buffer *lines = &request->reply.headers;
    const struct route *route;

    buffer_append_text(lines, "Allow: ");
    size_t start = lines->size;
    for (size_t i = 0; (route = router_route_at(request->input.router, i)) != NULL; i++) {
        if (!span_equals(path, SPAN("*")) && !route_takes_path(route, path))
            continue;
        struct span methods = methods_of(route);
        struct span method;
        while (span_next_item(&methods, ',', &method))
            list_method(lines, start, method);
    }
    list_method(lines, start, SPAN("OPTIONS"));
    buffer_append_text(lines, "\r\n");
}

void answer_not_found(tpoold_request_t *request)
{
    tpoold_set_status(request, 404);
    tpoold_print(request, "no route has this path\n");
}

void answer_wrong_method(tpoold_request_t *request)
{
    tpoold_set_status(request, 405);
    add_allow(request);
    tpoold_print(request, "this path does not take this method; Allow lists those that it does\n");
}

void answer_options(tpoold_request_t *request)
{
    tpoold_set_status(request, 204);
    add_allow(request);
}
