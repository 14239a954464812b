/* The handlers for requests that no route takes. */
#include "proto/http_reply.h"
#include "server/app/app.h"
#include "server/config/config.h"
#include "server/handler/builtin.h"
#include "server/handler/error.h"

typedef void (*handler_t)(tpoold_request_t *request);

/* The value of Allow, which ends `lines`. */
struct allowed {
    struct buffer *lines;
    size_t start;
};

static void list_method(const struct allowed *allowed, struct span method)
{
    struct buffer *lines = allowed->lines;

    if (lines->size > allowed->start) {
        struct span listed = span_after(buffer_span(lines), allowed->start);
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

static bool list_route(const struct route *route, void *allowed)
{
    struct span methods = route_may_pass(route) ? SPAN("") : methods_of(route);
    struct span method;

    while (span_next_item(&methods, ',', &method))
        list_method(allowed, method);
    return false;
}

static void list_set(struct allowed *allowed, const struct route_set *set, struct span path)
{
    const struct route *route;

    if (path.data[0] != '*') {
        route_set_visit(set, path, list_route, allowed);
        return;
    }
    for (size_t i = 0; (route = route_set_at(set, i)) != NULL; i++)
        list_route(route, allowed);
}

static void add_allow(tpoold_request_t *request)
{
    const struct request_input *input = &request->input;
    const struct route_target *target = input->route->target;
    struct buffer *lines = &request->reply.headers;

    buffer_append_text(lines, "Allow: ");
    struct allowed allowed = {lines, lines->size};
    if (target != NULL) {
        for (size_t i = 0; i < target->count; i++)
            list_route(&target->routes[i], &allowed);
    } else {
        list_set(&allowed, input->sets.routes, input->head.path);
        list_set(&allowed, input->router->fixed, input->head.path);
    }
    list_method(&allowed, SPAN("OPTIONS"));
    buffer_append_text(lines, "\r\n");
}

static void read_on(tpoold_request_t *request, void *state)
{
    if (!tpoold_read(request, read_on, state) && !tpoold_cancelled(request))
        (*(const handler_t *)state)(request);
}

/* True if `answer` will be called again, once the record has the body. A gRPC client may not end
 * its own before it has an answer. */
static bool awaits_body(tpoold_request_t *request, handler_t answer)
{
    if (request_config(request)->record == 0 || request_has_read_all(request) ||
        (request->input.route->flags & ROUTE_ON_LOOP) != 0 || grpc_is_call(request_head(request)))
        return false;

    handler_t *state = request_alloc(request, sizeof(*state));
    if (state != NULL) {
        *state = answer;
        tpoold_read(request, read_on, state);
    }
    return true;
}

static void answer_not_found(tpoold_request_t *request)
{
    if (awaits_body(request, answer_not_found))
        return;
    error_report(request, (struct problem){404, "not_found", "no route has this path"});
}

static void answer_unimplemented(tpoold_request_t *request)
{
    grpc_finish(request, GRPC_UNIMPLEMENTED, "this server does not have that method");
}

static void answer_wrong_method(tpoold_request_t *request)
{
    if (awaits_body(request, answer_wrong_method))
        return;
    error_report(
        request,
        (struct problem){405, "wrong_method",
                         "this path does not take this method; Allow lists those that it does"});
    add_allow(request);
}

static void answer_options(tpoold_request_t *request)
{
    tpoold_set_status(request, 204);
    add_allow(request);
}

static void grant(tpoold_request_t *request, const char *question, struct span answer)
{
    struct span asked = request_header(request, question);

    if (asked.size > 0 && http_is_field_value(asked))
        reply_add_header(request, answer, asked);
}

/* Allows whatever was asked, so that the page sees the real answer, be that a 404 or a 405. */
static void answer_preflight(tpoold_request_t *request)
{
    tpoold_set_status(request, 204);
    grant(request, "Access-Control-Request-Method", SPAN("Access-Control-Allow-Methods"));
    grant(request, "Access-Control-Request-Headers", SPAN("Access-Control-Allow-Headers"));
    tpoold_add_header(request, "Access-Control-Max-Age", "600");
}

const struct router_answers app_answers = {
    .not_found = answer_not_found,
    .unimplemented = answer_unimplemented,
    .wrong_method = answer_wrong_method,
    .options = answer_options,
    .preflight = answer_preflight,
};
