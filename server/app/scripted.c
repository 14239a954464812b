#include "server/app/scripted.h"

#include <ctype.h>

#include "proto/pattern.h"
#include "proto/url.h"
#include "server/base/report.h"
#include "server/config/config.h"
#include "server/handler/dry_run.h"
#include "server/handler/step.h"

#define ANSWERS 2 /* to OPTIONS, and to a wrong method */
#define SHOWN_BYTES 60

/* ---- A target's routes ---- */

struct gathering {
    const struct route_set *set;
    const struct route *scripted;
    struct span path;
    struct route *copies; /* NULL while they are only counted */
    size_t count;
};

/* A served route, unless a built-in endpoint that is not served has more of the path. */
static const struct route_set *choose_set(const struct router *router, struct span path)
{
    const struct route *served = route_set_visit(router->fixed, path, NULL, NULL);
    const struct route *hidden = route_set_visit(router->targets, path, NULL, NULL);

    if (hidden != NULL &&
        (served == NULL || route_subpath(hidden, path).size < route_subpath(served, path).size))
        return router->targets;
    return served != NULL ? router->fixed : NULL;
}

static bool is_best_for(const struct gathering *all, const struct route *route, struct span method)
{
    return route_set_find(all->set, method, all->path) == route;
}

static bool gather(const struct route *route, void *context)
{
    struct gathering *all = context;
    bool takes_any = (route->flags & ROUTE_TARGET_OF_ANY) != 0;
    struct span method =
        all->scripted->method.size > 0 && !takes_any ? all->scripted->method : route->method;

    if (is_best_for(all, route, method) ||
        (span_equals(method, SPAN("GET")) && is_best_for(all, route, SPAN("HEAD")))) {
        if (all->copies != NULL) {
            all->copies[all->count] = *route;
            all->copies[all->count].method = takes_any ? SPAN("") : route->method;
        }
        all->count++;
    }
    return false;
}

static struct route *copy_routes(const struct router *router, const struct route *scripted,
                                 struct route_target *target, struct arena *arena,
                                 struct error *error)
{
    struct gathering all = {choose_set(router, target->path), scripted, target->path, NULL, 0};

    route_set_visit(all.set, all.path, gather, &all);
    if (all.count == 0) {
        if (all.set == NULL)
            error_set(error, "no route has that path, which /help would list");
        else
            error_set(error, "its target does not take %s", scripted->method.data);
        return NULL;
    }
    if ((all.copies = arena_alloc(arena, (all.count + ANSWERS) * sizeof(*all.copies))) == NULL) {
        error_set(error, "out of memory");
        return NULL;
    }

    all.count = 0;
    route_set_visit(all.set, all.path, gather, &all);
    all.copies[all.count] = *router_method_answer(router, SPAN("OPTIONS"));
    all.copies[all.count + 1] = *router_method_answer(router, SPAN(""));
    for (size_t i = 0; i < all.count + ANSWERS; i++) {
        all.copies[i].target = target;
        all.copies[i].label = scripted->label;
    }
    target->routes = all.copies;
    target->count = all.count;
    return all.copies;
}

/* ---- The dry run ---- */

static int refuse_name(const struct dry_run *run, struct span name, struct error *error)
{
    error_set(error, "there is no parameter \"%.*s\"; this target takes %s", (int)name.size,
              name.data, run->name_count == 0 ? "none" : run->names[0].text);
    for (size_t i = 1; i < run->name_count; i++)
        error_set(error, "%s, %s", error->text, run->names[i].text);
    return -1;
}

/* A client may add parameters of its own. In a target, one that nothing reads is a mistake. */
static int check_names(const struct dry_run *run, struct span query, struct error *error)
{
    bool was_given[DRY_RUN_MAX_NAMES] = {false};
    struct url_pair pair;

    while (!run->takes_any_name && url_next_pair(&query, &pair)) {
        char decoded[SHOWN_BYTES];
        struct span name = {pair.name.data, MIN(pair.name.size, sizeof(decoded))};
        size_t i = 0;

        name = (struct span){decoded, url_decode(decoded, name, URL_FORM)};
        struct span suffix = name;
        struct span stem = span_cut(&suffix, '.');
        while (i < run->name_count && !span_equals_nocase(stem, span_of(run->names[i].text)))
            i++;
        if (i == run->name_count || (suffix.data != NULL && !run->names[i].may_have_suffix))
            return refuse_name(run, name, error);
        if (suffix.data != NULL)
            continue;
        if (was_given[i] && !run->names[i].may_repeat)
            return error_set(error, "%s is given twice", run->names[i].text);
        was_given[i] = true;
    }
    return 0;
}

/* Parameters are read in the first step, and a built-in's later steps have nothing to free. */
static int run_handler(const struct router *router, const struct route *route, struct dry_run *run,
                       struct error *error)
{
    struct peer peer = {0};
    struct tpoold_request request;
    const struct buffer *line = &request.reply.body;
    int result = 0;

    step_init(&request, NULL);
    request.input = (struct request_input){
        .router = router,
        .route = route,
        .peer = &peer,
        .head = {.method = route->method.size > 0 ? route->method : SPAN("GET"),
                 .path = SPAN("/"),
                 .authority = SPAN("localhost")},
        .dry_run = run,
        .is_complete = true,
    };
    step_begin(&request);
    if (!step_run(&request))
        result = error_set(error, "out of memory");
    else if (request.state.error != NULL && request.reply.status == 400)
        result = error_set(error, "%.*s", (int)line->size - 1, line->data);
    step_end(&request);
    step_free(&request);
    return result;
}

static int prepare(const struct router *router, struct route *route, struct dry_run run,
                   struct error *error)
{
    /* The probes take no parameters, and need a worker that serves. */
    if (route->server != NULL || (route->flags & ROUTE_ON_LOOP) != 0)
        return 0;
    if (run_handler(router, route, &run, error) < 0 ||
        check_names(&run, route->target->query, error) < 0)
        return -1;

    route->prepared = run.prepared;
    route->flags |= run.flags;
    if ((run.flags & ROUTE_MAY_PASS) != 0)
        route->handler = run.as_front;
    return 0;
}

/* Finds the routes that answer `text` for the methods of `scripted`, and fails if they would refuse
 * every request, as for /sleep/abc. Each built-in one gets a dry run on the given terms; a module's
 * handler may do anything, and is never run. The result is in the terms' arena, and points into
 * `text`. An error gives the cause alone. */
static const struct route_target *target_new(const struct router *router,
                                             const struct route *scripted, struct span text,
                                             const struct dry_run *terms, struct error *error)
{
    struct route_target *target = arena_alloc(terms->arena, sizeof(*target));
    if (target == NULL) {
        error_set(error, "out of memory");
        return NULL;
    }
    target->path = span_cut(&text, '?');
    target->query = text;

    struct route *routes = copy_routes(router, scripted, target, terms->arena, error);
    for (size_t i = 0; routes != NULL && i < target->count; i++) {
        if (prepare(router, &routes[i], *terms, error) < 0)
            return NULL;
    }
    return routes != NULL ? target : NULL;
}

/* ---- The sets ---- */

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
    return arena_copy(route_set_arena(builder->set), text);
}

/* People type a target, and no form encodes it, so a '+' in its query is a plus. */
static char *keep_target(const struct builder *builder, struct span text)
{
    size_t path_size = span_cut(&(struct span){text.data, text.size}, '?').size;
    size_t size = text.size;

    for (size_t i = path_size; i < text.size; i++)
        size += text.data[i] == '+' ? strlen("2B") : 0;

    char *copy = arena_alloc(route_set_arena(builder->set), size + 1);
    char *out = copy;
    if (copy == NULL)
        return NULL;
    for (size_t i = 0; i < text.size; i++)
        out = span_put(out, i > path_size && text.data[i] == '+' ? SPAN("%2B")
                                                                 : (struct span){&text.data[i], 1});
    *out = '\0';
    return copy;
}

/* Up to version 0.2, a '+' was a space, as in file=my+file.json. A target that works only so is
 * still read so. False, with `error` as it was, if that is no help. */
static bool reads_as_form(const struct builder *builder, struct route *route, struct span text,
                          const struct dry_run *terms)
{
    const char *copy = span_contains(text, '+') ? keep(builder, text) : NULL;
    struct error ignored;

    if (copy == NULL || (route->target = target_new(builder->router, route, span_of(copy), terms,
                                                    &ignored)) == NULL)
        return false;
    report(TPOOL_LOG_WARN,
           "the target of %s works only if each + is a space; write a space instead", route->label);
    return true;
}

/* `label` is NULL for the usual one. */
static int add(const struct builder *builder, struct route_line line, const char *label)
{
    char *method = keep(builder, line.method);
    const char *pattern = keep(builder, line.pattern);
    const char *target = keep_target(builder, line.target);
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
                            .is_configured = builder->terms.is_configured,
                            .files = builder->terms.files};
    route->target = target_new(builder->router, route, span_of(target), &terms, builder->error);
    return route->target != NULL || reads_as_form(builder, route, line.target, &terms) ? 0 : -1;
}

/* Among the scripted routes, they beat every pattern, and yield to a route of their own path. */
static int add_probes(const struct builder *builder)
{
    const struct route_set *fixed = builder->router->fixed;
    const struct route *route;

    for (size_t i = 0; (route = route_set_at(fixed, i)) != NULL; i++) {
        if ((route->flags & ROUTE_ON_LOOP) == 0)
            continue;

        const struct route *rival = route_set_find(builder->set, route->method, route->path);
        struct route probe = *route;
        probe.owner = owner;
        if ((rival == NULL || !pattern_is_literal(rival->path)) &&
            route_set_add(builder->set, &probe, builder->error) == NULL)
            return -1;
    }
    return 0;
}

/* Says where a configured value came from, if that is a line of the config file. */
static int blame(const struct builder *builder, const char *option, unsigned line, const char *text)
{
    struct error *error = builder->error;

    error_set(error, "'%.*s%s': %s", ERROR_QUOTE_BYTES, text,
              strlen(text) > ERROR_QUOTE_BYTES ? "..." : "", error->text);
    if (line == 0)
        return error_set(error, "--%s %s", option, error->text);
    return error_set(error, "%s:%u: %s = %s", builder->router->config->file, line, option,
                     error->text);
}

static unsigned line_of(const struct builder *builder, const char *option, size_t index)
{
    return builder->terms.is_configured ? config_line_of(builder->router->config, option, index)
                                        : 0;
}

static int add_line(const struct builder *builder, const char *text, size_t index)
{
    struct error *error = builder->error;
    struct route_line line;
    const char *flaw = route_line_parse(span_of(text), &line);

    if ((flaw != NULL ? error_set(error, "%s", flaw) : add(builder, line, NULL)) == 0)
        return 0;
    return blame(builder, "route", line_of(builder, "route", index), text);
}

static int add_fallback(const struct builder *builder, const char *target)
{
    struct error *error = builder->error;
    struct route_line line = {SPAN(""), SPAN("/*"), span_trim(span_of(target))};
    const char *flaw = route_line_flaw_of_target(line.target);

    if ((flaw != NULL ? error_set(error, "%s", flaw) : add(builder, line, "fallback")) == 0)
        return 0;
    return blame(builder, "fallback", line_of(builder, "fallback", 0), target);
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

    for (size_t i = 0; result == 0 && i < count; i++)
        result = add_line(&builder, lines[i], i);
    if (result == 0 && count > 0)
        result = add_probes(&builder);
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
