#include "server/route/router.h"

#include "proto/compiler.h"
#include "proto/grpc.h"
#include "proto/http_reply.h"
#include "proto/pattern.h"
#include "server/config/config.h"
#include "server/route/cors.h"

#define MODULE_FLAGS                                                                 \
    ((unsigned)(TPOOLD_PREFIX | TPOOLD_QUICK | TPOOLD_SANDBOX | TPOOLD_STREAM_BODY | \
                TPOOLD_WEBSOCKET))

static struct route own_answer(void (*handler)(tpoold_request_t *request), unsigned flags)
{
    return (struct route){
        .method = SPAN(""), .path = SPAN("*"), .handler = handler, .flags = flags, .label = "none"};
}

bool router_open(struct router *router, struct modules *modules,
                 const struct router_answers *answers, bool for_admin)
{
    const struct config *config = modules->config;

    /* They answer at the head, and read the body only for --record. */
    unsigned flags = TPOOLD_STREAM_BODY | (for_admin ? ROUTE_ON_LOOP : TPOOLD_QUICK);

    *router = (struct router){
        .config = config,
        .modules = modules,
        .fixed = route_set_new(),
        .targets = route_set_new(),
        .not_found = own_answer(answers->not_found, flags),
        .unimplemented = own_answer(answers->unimplemented, flags),
        .wrong_method = own_answer(answers->wrong_method, flags),
        .options = own_answer(answers->options, flags),
        .preflight = own_answer(answers->preflight, flags),
    };
    if (!for_admin && config->cors_origins.count > 0)
        router->cors_origins = &config->cors_origins;
    router->adds_headers = config->name != NULL || router->cors_origins != NULL;
    return router->fixed != NULL && router->targets != NULL;
}

void router_close(struct router *router)
{
    router_release(&router->sets);
    route_set_release(router->targets);
    route_set_release(router->fixed);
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
    if (declared->max_waiting > 0 && declared->max_running == 0)
        return "its max_waiting needs a max_running";
    return pattern_flaw(span_of(declared->path));
}

static int read_route(struct route *route, const tpoold_route_t *declared, tpoold_server_t *server,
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
        .declared = server != NULL ? declared : NULL,
    };
    if (server != NULL && declared->max_running > 0)
        route->limit = &server->limits[declared - server->routes];
    if (pattern_is_literal(route->path))
        route->flags |= ROUTE_PLAIN;
    return 0;
}

static int add_table(struct route_set *set, const tpoold_route_t *routes, const char *owner,
                     tpoold_server_t *server, struct error *error)
{
    for (; routes != NULL && (routes->path != NULL || routes->handler != NULL); routes++) {
        struct route route;

        if (read_route(&route, routes, server, error) < 0)
            return error_set(error, "%s: %s", owner, error->text);
        route.owner = owner;
        if (route_set_add(set, &route, error) == NULL)
            return error_set(error, "%s: %s", owner, error->text);
    }
    return 0;
}

int router_add(struct router *router, const tpoold_route_t *routes, const char *owner,
               tpoold_server_t *server, struct error *error)
{
    return add_table(router->fixed, routes, owner, server, error);
}

int router_add_targets(struct router *router, const tpoold_route_t *routes, const char *owner,
                       struct error *error)
{
    return add_table(router->targets, routes, owner, NULL, error);
}

/* An empty set is not kept, so that no request pays for holding it. */
static void replace(struct route_set **place, struct route_set *set)
{
    if (set == NULL)
        return;

    struct route_set *old = *place;
    *place = route_set_at(set, 0) != NULL ? route_set_hold(set) : NULL;
    route_set_release(old);
}

static void note_sets(struct router *router)
{
    const struct router_sets *sets = &router->sets;

    router->has_sets = sets->routes != NULL || sets->fallback != NULL || sets->stubs != NULL;
}

void router_use(struct router *router, struct router_sets sets)
{
    replace(&router->sets.routes, sets.routes);
    replace(&router->sets.fallback, sets.fallback);
    note_sets(router);
}

void router_use_stubs(struct router *router, struct router_stubs *stubs)
{
    if (stubs != NULL)
        stubs->holds++;
    router_release_stubs(router->sets.stubs);
    router->sets.stubs = stubs;
    note_sets(router);
}

void router_release_stubs(struct router_stubs *stubs)
{
    if (stubs != NULL && --stubs->holds == 0)
        stubs->free(stubs);
}

const struct route *router_method_answer(const struct router *router, struct span method)
{
    return span_equals(method, SPAN("OPTIONS")) ? &router->options : &router->wrong_method;
}

/* From a scripted route to the one that answers for it. */
static const struct route *follow(const struct route *route, struct span method)
{
    const struct route_target *target = route->target;

    if (target == NULL)
        return route;
    for (size_t i = 0; i < target->count; i++) {
        if (route_takes_method(&target->routes[i], method))
            return &target->routes[i];
    }
    return &target->routes[target->count + !span_equals(method, SPAN("OPTIONS"))];
}

static bool takes_method(const struct route *route, void *method)
{
    return route_takes_method(route, *(const struct span *)method);
}

static bool is_grpc_call(const struct head *head)
{
    return span_equals(head->method, SPAN("POST")) &&
           grpc_is_content_type(head_find(head, SPAN("content-type")));
}

/* Health and reflection, whose clients would take a scripted reply for a wrong answer. */
static bool is_grpcs_own(struct span path)
{
    return span_starts_with(path, SPAN("/grpc.health.")) ||
           span_starts_with(path, SPAN("/grpc.reflection."));
}

static bool keeps_requests(const struct route *route, void *unused)
{
    (void)unused;
    return !route_may_pass(route);
}

/* Of "/shop.Orders/Get": whether a route below "/shop.Orders/" is scripted. */
static bool is_service_scripted(const struct route_set *routes, struct span path)
{
    struct span rest = span_after(path, 1);
    struct span name = span_cut(&rest, '/');
    struct span service = {path.data, MIN(name.size + 2, path.size)};
    const struct route *route;

    for (size_t i = 0; (route = route_set_at(routes, i)) != NULL; i++) {
        if (span_starts_with(route->path, service) && !route_may_pass(route))
            return true;
    }
    return false;
}

static bool is_probe(const struct route *route)
{
    return route != NULL && (route->flags & ROUTE_ON_LOOP) != 0;
}

/* For a request that neither a scripted route nor a fixed one takes. */
static NEVER_INLINE const struct route *
find_other(const struct router *router, const struct head *head, const struct router_sets *held)
{
    struct span method = head->method;
    struct span path = head->path;
    const struct route *route;

    /* If a fixed route has both the path and the method, it was ruled out for a "%2F". */
    if (route_set_visit(router->fixed, path, NULL, NULL) != NULL)
        return route_set_visit(router->fixed, path, takes_method, &method) != NULL
                   ? &router->not_found
                   : router_method_answer(router, method);
    if (is_grpcs_own(path))
        return is_grpc_call(head) ? &router->unimplemented : &router->not_found;
    if ((route = route_set_find(held->fallback, method, path)) != NULL)
        return follow(route, method);
    if (route_set_visit(held->routes, path, keeps_requests, NULL) != NULL)
        return router_method_answer(router, method);
    if (held->routes != NULL && is_grpc_call(head) && is_service_scripted(held->routes, path))
        return &router->unimplemented;
    if (router->last_resort != NULL && (route = router->last_resort(head)) != NULL)
        return route;
    return held->stubs != NULL ? &held->stubs->not_found : &router->not_found;
}

/* A stub has a probe's path only if it names it, and then has it for good. */
static const struct route *find_past_routes(const struct router *router, const struct head *head,
                                            const struct router_sets *held)
{
    const struct route *fixed = route_set_find(router->fixed, head->method, head->path);
    const struct route *route =
        held->stubs != NULL ? held->stubs->find(held->stubs, head, is_probe(fixed)) : NULL;

    if (route != NULL)
        return route;
    return fixed != NULL ? fixed : find_other(router, head, held);
}

const struct route *router_find_past_stubs(const struct router *router, const struct head *head,
                                           const struct router_sets *held)
{
    const struct route *fixed = route_set_find(router->fixed, head->method, head->path);

    if (is_probe(fixed))
        return &held->stubs->not_found;
    return fixed != NULL ? fixed : find_other(router, head, held);
}

/* Whether a scripted route that fits the path may have it. */
static bool may_script(const struct route *route, struct span path)
{
    return route != NULL && !is_probe(route) && (!is_grpcs_own(path) || is_grpcs_own(route->path));
}

struct search_behind {
    const struct route_target *passed; /* NULL once it has been met */
    struct span method;
};

static bool is_behind(const struct route *route, void *context)
{
    struct search_behind *search = context;

    if (search->passed == NULL)
        return route_takes_method(route, search->method);
    if (route->target == search->passed)
        search->passed = NULL;
    return false;
}

const struct route *router_find_behind(const struct router *router, const struct head *head,
                                       const struct router_sets *held, const struct route *front)
{
    const struct route *fallback = route_set_at(held->fallback, 0);
    if (fallback != NULL && fallback->target == front->target)
        return find_other(router, head,
                          &(struct router_sets){.routes = held->routes, .stubs = held->stubs});

    struct search_behind search = {front->target, head->method};
    const struct route *route = route_set_visit(held->routes, head->path, is_behind, &search);
    if (may_script(route, head->path) &&
        !is_probe(route_set_find(router->fixed, head->method, head->path)))
        return follow(route, head->method);
    return find_past_routes(router, head, held);
}

/* A call with no length may be a stream, whose client waits for an answer before it ends. */
static bool answers_at_head(const struct route *route, const struct head *head)
{
    return (route->flags & ROUTE_SPEAKS_GRPC) != 0 && head->length == HEAD_LENGTH_UNKNOWN &&
           is_grpc_call(head);
}

static NEVER_INLINE const struct route *make_own(const struct router *router,
                                                 const struct head *head,
                                                 const struct router_sets *held,
                                                 const struct route *first, struct route *room)
{
    const struct route *last = first;
    unsigned quick = TPOOLD_QUICK;

    for (; (last->flags & ROUTE_MAY_PASS) != 0; last = router_find_behind(router, head, held, last))
        quick &= last->flags;
    *room = *last;
    if (answers_at_head(last, head))
        room->flags |= TPOOLD_STREAM_BODY;
    if (last != first) {
        room->front = first;
        room->handler = first->handler;
        room->flags &= ~(unsigned)(ROUTE_ON_LOOP | TPOOLD_QUICK) | quick;
    }
    return room;
}

static NEVER_INLINE const struct route *find_in_sets(const struct router *router,
                                                     const struct head *head,
                                                     struct router_sets *held, struct route *room)
{
    *held = router->sets;
    route_set_hold(held->routes);
    route_set_hold(held->fallback);
    if (held->stubs != NULL)
        held->stubs->holds++;

    const struct route *route = route_set_find(held->routes, head->method, head->path);
    route = may_script(route, head->path) ? follow(route, head->method)
                                          : find_past_routes(router, head, held);
    if ((route->flags & ROUTE_MAY_PASS) != 0 || answers_at_head(route, head))
        return make_own(router, head, held, route, room);
    return route;
}

const struct route *router_find(const struct router *router, const struct head *head,
                                struct router_sets *held, struct route *room)
{
    if (head->path.data[0] == '*') {
        held->routes = route_set_hold(router->sets.routes);
        return &router->options;
    }
    if (router->cors_origins != NULL && cors_is_preflight(router->cors_origins, head))
        return &router->preflight;
    if (router->has_sets)
        return find_in_sets(router, head, held, room);

    const struct route *route = route_set_find(router->fixed, head->method, head->path);
    return route != NULL ? route : find_other(router, head, held);
}

void router_add_headers(const struct router *router, const struct head *head, struct buffer *lines)
{
    if (router->config->name != NULL && !lines->failed &&
        http_field_first(buffer_span(lines), SPAN("X-Served-By")).data == NULL) {
        buffer_append_text(lines, "X-Served-By: ");
        buffer_append_text(lines, router->config->name);
        buffer_append_text(lines, "\r\n");
    }
    if (router->cors_origins != NULL)
        cors_add_headers(router->cors_origins, head, lines);
}
