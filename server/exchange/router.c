#include "server/exchange/router.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/config/config.h"
#include "server/exchange/answers.h"
#include "server/exchange/cors.h"

#define BUCKETS 512

struct entry {
    struct entry *next; /* in its bucket */
    struct route route;
    struct route as_fallback; /* the same with ROUTE_FALLBACK */
    const char *owner;
};

struct router {
    const struct site *site;
    const struct string_list *cors_origins;
    char *served_by;
    size_t served_by_size;
    struct span fallback_path; /* empty: none */
    struct span fallback_query;

    struct entry not_found;
    struct entry wrong_method;
    struct entry options;
    struct entry preflight;

    struct entry **entries; /* in the order they were added */
    size_t count;
    size_t longest_path;
    struct entry *buckets[BUCKETS]; /* by path */
};

/* FNV-1a. Only routes fill the buckets, so a client cannot make a chain long. */
static size_t bucket_of(struct span path)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < path.size; i++)
        hash = (hash ^ (unsigned char)path.data[i]) * 16777619U;
    return hash % BUCKETS;
}

static struct entry entry_of(struct route route, const char *owner)
{
    struct entry entry = {.route = route, .as_fallback = route, .owner = owner};
    entry.as_fallback.flags |= ROUTE_FALLBACK;
    return entry;
}

static struct entry own_answer(void (*handler)(tpoold_request_t *request), unsigned flags)
{
    struct route route = {.method = SPAN(""), .path = SPAN("*"), .handler = handler};
    route.flags = flags;
    return entry_of(route, NULL);
}

struct router *router_new(const struct site *site, const struct config *config, bool for_admin)
{
    struct router *router = calloc(1, sizeof *router);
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

    if (config->name != NULL) {
        if (asprintf(&router->served_by, "X-Served-By: %s\r\n", config->name) < 0) {
            free(router);
            return NULL;
        }
        router->served_by_size = strlen(router->served_by);
    }
    return router;
}

void router_free(struct router *router)
{
    if (router == NULL)
        return;
    for (size_t i = 0; i < router->count; i++)
        free(router->entries[i]);
    free(router->entries);
    free(router->served_by);
    free(router);
}

static int check_clashes(const struct router *router, const struct route *route,
                         struct error *error)
{
    const struct entry *other = router->buckets[bucket_of(route->path)];

    for (; other != NULL; other = other->next) {
        if (route_clashes(route, &other->route))
            return error_set(error, "%s %s clashes with %s %s of %s", route_method_name(route),
                             route->path.data, route_method_name(&other->route),
                             other->route.path.data, other->owner);
    }
    return 0;
}

static int insert(struct router *router, struct route route, const char *owner, struct error *error)
{
    struct entry **entries =
        reallocarray(router->entries, router->count + 1, sizeof(struct entry *));
    if (entries == NULL)
        return error_set(error, "cannot add a route: %m");
    router->entries = entries;

    struct entry *entry = malloc(sizeof *entry);
    if (entry == NULL)
        return error_set(error, "cannot add a route: %m");

    struct entry **bucket = &router->buckets[bucket_of(route.path)];
    route.number = (unsigned)router->count;
    *entry = entry_of(route, owner);
    entry->next = *bucket;
    *bucket = entry;
    entries[router->count++] = entry;
    router->longest_path = MAX(router->longest_path, route.path.size);
    return 0;
}

int router_add(struct router *router, const tpoold_route_t *routes, const char *owner,
               tpoold_server_t *server, struct error *error)
{
    for (; routes != NULL && (routes->path != NULL || routes->handler != NULL); routes++) {
        struct route route;
        if (route_init(&route, routes, server, error) < 0 ||
            check_clashes(router, &route, error) < 0 || insert(router, route, owner, error) < 0)
            return error_set(error, "%s: %s", owner, error->text);
    }
    return 0;
}

/* The best of the routes whose own path is the first `size` bytes of `path`. Sets `*known` if any
 * takes the path, whatever its method. */
static const struct entry *match_at(const struct router *router, struct span method,
                                    struct span path, size_t size, bool *known)
{
    const struct entry *entry = router->buckets[bucket_of((struct span){path.data, size})];
    const struct entry *best = NULL;
    int best_rank = 0;

    for (; entry != NULL; entry = entry->next) {
        if (entry->route.path.size != size || !route_takes_path(&entry->route, path))
            continue;
        *known = true;
        int rank = route_rank(&entry->route, method);
        if (rank > best_rank) {
            best = entry;
            best_rank = rank;
        }
    }
    return best;
}

/* NULL if no route takes the path. */
static const struct entry *match(const struct router *router, struct span method,
                                 struct span encoded_path)
{
    struct route_scratch scratch;
    struct span path = route_decode_path(encoded_path, &scratch);
    bool known = false;

    for (size_t size = MIN(path.size, router->longest_path); size > 0; size--) {
        if (!route_splits_at(path, size))
            continue;
        const struct entry *entry = match_at(router, method, path, size, &known);
        if (entry != NULL)
            return entry;
    }
    if (!known)
        return NULL;
    return span_equals(method, SPAN("OPTIONS")) ? &router->options : &router->wrong_method;
}

int router_set_fallback(struct router *router, const char *target, struct error *error)
{
    struct span query = span_of(target);
    struct span path = span_cut(&query, '?');

    if (match(router, SPAN("GET"), path) == NULL)
        return error_set(error, "--fallback %s: no route has that path", target);
    router->fallback_path = path;
    router->fallback_query = query;
    return 0;
}

const struct route *router_fallback(const struct router *router, struct span method)
{
    if (router->fallback_path.size == 0)
        return NULL;

    const struct entry *entry = match(router, method, router->fallback_path);
    return entry != NULL ? &entry->as_fallback : NULL;
}

const struct route *router_find(const struct router *router, const struct head *head)
{
    struct span method = head->method;
    struct span path = head->path;

    if (path.data[0] == '*')
        return &router->options.route;
    if (router->cors_origins != NULL && cors_is_preflight(router->cors_origins, head))
        return &router->preflight.route;

    const struct entry *entry = match(router, method, path);
    if (entry != NULL)
        return &entry->route;

    const struct route *fallback = router_fallback(router, method);
    return fallback != NULL ? fallback : &router->not_found.route;
}

const struct route *router_route_at(const struct router *router, size_t index)
{
    return index < router->count ? &router->entries[index]->route : NULL;
}

struct span router_fallback_path(const struct router *router)
{
    return router->fallback_path;
}

struct span router_fallback_query(const struct router *router)
{
    return router->fallback_query;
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
