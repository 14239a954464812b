#include "server/route/router.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/config/config.h"
#include "server/route/answers.h"
#include "server/route/cors.h"

struct router {
    const struct site *site;
    const struct string_list *cors_origins;
    char *served_by;
    size_t served_by_size;

    struct route_set *fixed;
    struct route_set *targets;
    struct router_sets sets; /* the loop's */

    const struct route *(*last_resort)(const struct head *head); /* may be NULL */
    struct route not_found;
    struct route wrong_method;
    struct route options;
    struct route preflight;
};

static struct route own_answer(void (*handler)(tpoold_request_t *request), unsigned flags)
{
    return (struct route){
        .method = SPAN(""), .path = SPAN("*"), .handler = handler, .flags = flags, .label = "none"};
}

static bool set_name(struct router *router, const char *name)
{
    char *line = NULL;

    if (name == NULL)
        return true;
    if (asprintf(&line, "X-Served-By: %s\r\n", name) < 0)
        return false;
    router->served_by = line;
    router->served_by_size = strlen(line);
    return true;
}

struct router *router_new(const struct site *site, const struct config *config, bool for_admin)
{
    struct router *router = calloc(1, sizeof(*router));
    if (router == NULL)
        return NULL;

    /* They answer at the head, and never read the body. */
    unsigned flags = TPOOLD_STREAM_BODY | (for_admin ? ROUTE_ON_LOOP : TPOOLD_QUICK);
    router->site = site;
    router->not_found = own_answer(answer_not_found, flags);
    router->wrong_method = own_answer(answer_wrong_method, flags);
    router->options = own_answer(answer_options, flags);
    router->preflight = own_answer(cors_answer_preflight, flags);
    if (!for_admin && config->cors_origins.count > 0)
        router->cors_origins = &config->cors_origins;

    router->fixed = route_set_new();
    router->targets = route_set_new();
    if (router->fixed == NULL || router->targets == NULL || !set_name(router, config->name)) {
        router_free(router);
        return NULL;
    }
    return router;
}

void router_free(struct router *router)
{
    if (router == NULL)
        return;
    router_release(&router->sets);
    route_set_release(router->targets);
    route_set_release(router->fixed);
    free(router->served_by);
    free(router);
}

static int add_table(struct route_set *set, const tpoold_route_t *routes, const char *owner,
                     tpoold_server_t *server, struct error *error)
{
    for (; routes != NULL && (routes->path != NULL || routes->handler != NULL); routes++) {
        struct route route;

        if (route_init(&route, routes, server, error) < 0)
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

void router_set_last_resort(struct router *router,
                            const struct route *(*find)(const struct head *head))
{
    router->last_resort = find;
}

static void replace(struct route_set **place, struct route_set *set)
{
    if (route_set_hold(set) != NULL) {
        route_set_release(*place);
        *place = set;
    }
}

void router_use(struct router *router, struct router_sets sets)
{
    replace(&router->sets.routes, sets.routes);
    replace(&router->sets.fallback, sets.fallback);
}

void router_release(struct router_sets *held)
{
    route_set_release(held->routes);
    route_set_release(held->fallback);
    *held = (struct router_sets){NULL, NULL};
}

const struct route *router_method_answer(const struct router *router, struct span method)
{
    return span_equals(method, SPAN("OPTIONS")) ? &router->options : &router->wrong_method;
}

static const struct route *find_in_target(const struct route_target *target, struct span method)
{
    for (size_t i = 0; i < target->count; i++) {
        if (route_takes_method(&target->routes[i], method))
            return &target->routes[i];
    }
    return &target->routes[target->count + !span_equals(method, SPAN("OPTIONS"))];
}

static const struct route *match(const struct router *router, const struct head *head)
{
    struct span method = head->method;
    struct span path = head->path;
    const struct route *route;

    if ((route = route_set_find(router->sets.routes, method, path)) != NULL ||
        (route = route_set_find(router->fixed, method, path)) != NULL)
        return route;
    if (route_set_visit(router->fixed, path, NULL, NULL) != NULL)
        return router_method_answer(router, method);
    if ((route = route_set_find(router->sets.fallback, method, path)) != NULL)
        return route;
    if (route_set_visit(router->sets.routes, path, NULL, NULL) != NULL)
        return router_method_answer(router, method);
    if (router->last_resort != NULL && (route = router->last_resort(head)) != NULL)
        return route;
    return &router->not_found;
}

const struct route *router_find(const struct router *router, const struct head *head,
                                struct router_sets *held)
{
    held->routes = route_set_hold(router->sets.routes);
    held->fallback = route_set_hold(router->sets.fallback);
    if (head->path.data[0] == '*')
        return &router->options;
    if (router->cors_origins != NULL && cors_is_preflight(router->cors_origins, head))
        return &router->preflight;

    const struct route *route = match(router, head);
    return route->target != NULL ? find_in_target(route->target, head->method) : route;
}

const struct route_set *router_fixed_routes(const struct router *router)
{
    return router->fixed;
}

const struct route_set *router_targets(const struct router *router)
{
    return router->targets;
}

const struct site *router_site(const struct router *router)
{
    return router->site;
}

void router_add_headers(const struct router *router, const struct head *head, struct buffer *lines)
{
    buffer_append(lines, router->served_by, router->served_by_size);
    if (router->cors_origins != NULL)
        cors_add_headers(router->cors_origins, head, lines);
}
