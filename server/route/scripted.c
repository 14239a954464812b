#include "server/route/scripted.h"

#include <ctype.h>

#include "proto/route_line.h"
#include "server/route/target.h"

static const char owner[] = "an earlier --route";

struct builder {
    const struct router *router;
    struct route_set *set;
    struct scripted_terms terms;
    struct error *error;
};

/* With a NUL after it; NULL without memory. */
static char *keep(const struct builder *builder, struct span text)
{
    char *copy = arena_alloc(route_set_arena(builder->set), text.size + 1);

    if (copy != NULL)
        *(char *)mempcpy(copy, text.data, text.size) = '\0';
    return copy;
}

/* `label` is NULL for the usual one. */
static int add(const struct builder *builder, struct route_line line, const char *label)
{
    char *method = keep(builder, line.method);
    const char *pattern = keep(builder, line.pattern);
    const char *target = keep(builder, line.target);
    if (method == NULL || pattern == NULL || target == NULL)
        return error_set(builder->error, "out of memory");

    for (char *at = method; *at != '\0'; at++)
        *at = (char)toupper((unsigned char)*at);
    struct route wanted = {.method = span_of(method),
                           .path = span_of(pattern),
                           .flags = ROUTE_ENCODED,
                           .summary = "a scripted route",
                           .owner = owner};
    struct route *route = route_set_add(builder->set, &wanted, builder->error);
    if (route == NULL)
        return -1;

    if (label != NULL)
        route->label = label;
    struct dry_run terms = {.arena = route_set_arena(builder->set),
                            .label = route->label,
                            .epoch = builder->terms.epoch,
                            .may_name_files = builder->terms.may_name_files};
    route->target = target_new(builder->router, route, span_of(target), &terms, builder->error);
    return route->target != NULL ? 0 : -1;
}

/* Among the scripted routes, they beat every pattern, and clash with a route of their own path. */
static int add_probes(const struct builder *builder)
{
    const struct route_set *fixed = router_fixed_routes(builder->router);
    const struct route *route;

    for (size_t i = 0; (route = route_set_at(fixed, i)) != NULL; i++) {
        if ((route->flags & ROUTE_ON_LOOP) != 0 &&
            route_set_add(builder->set, route, builder->error) == NULL)
            return -1;
    }
    return 0;
}

static int add_line(const struct builder *builder, const char *text)
{
    struct error *error = builder->error;
    struct route_line line;
    const char *flaw = route_line_parse(span_of(text), &line);

    if ((flaw != NULL ? error_set(error, "%s", flaw) : add(builder, line, NULL)) == 0)
        return 0;
    return error_set(error, "--route '%.*s%s': %s", ERROR_QUOTE_BYTES, text,
                     strlen(text) > ERROR_QUOTE_BYTES ? "..." : "", error->text);
}

static int add_fallback(const struct builder *builder, const char *target)
{
    struct error *error = builder->error;
    struct route_line line = {SPAN(""), SPAN("/*"), span_trim(span_of(target))};
    const char *flaw = route_line_flaw_of_target(line.target);

    if ((flaw != NULL ? error_set(error, "%s", flaw) : add(builder, line, "fallback")) == 0)
        return 0;
    return error_set(error, "--fallback %.*s%s: %s", ERROR_QUOTE_BYTES, target,
                     strlen(target) > ERROR_QUOTE_BYTES ? "..." : "", error->text);
}

static int begin(struct builder *builder)
{
    builder->set = route_set_new();
    return builder->set != NULL ? 0 : error_set(builder->error, "cannot build the routes: %m");
}

static struct route_set *finish(const struct builder *builder, int result)
{
    if (result == 0)
        return builder->set;
    route_set_release(builder->set);
    return NULL;
}

struct route_set *scripted_routes_new(const struct router *router, char *const *lines, size_t count,
                                      struct scripted_terms terms, struct error *error)
{
    struct builder builder = {.router = router, .terms = terms, .error = error};
    int result = begin(&builder);

    if (result == 0 && count > 0)
        result = add_probes(&builder);
    for (size_t i = 0; result == 0 && i < count; i++)
        result = add_line(&builder, lines[i]);
    return finish(&builder, result);
}

struct route_set *scripted_fallback_new(const struct router *router, const char *target,
                                        struct scripted_terms terms, struct error *error)
{
    struct builder builder = {.router = router, .terms = terms, .error = error};
    int result = begin(&builder);

    if (result == 0 && target != NULL)
        result = add_fallback(&builder, target);
    return finish(&builder, result);
}
