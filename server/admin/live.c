#include "server/admin/live.h"

#include "server/app/app.h"
#include "server/app/scripted.h"
#include "server/config/value.h"
#include "server/stats/history.h"
#include "server/stubs/stubs.h"
#include "server/work/dispatch.h"

void live_open(struct live *live)
{
    live->configured = *live->config;
    live->service->live = live;
    stats_set(&live->service->gauges->unready, !live->config->ready);
}

void live_close(struct live *live)
{
    change_clear(&live->sum);
}

static const struct config *values_in(const struct live *live, const struct change *change,
                                      const struct option_spec *option)
{
    return change_mark(change, option).kind == CHANGE_SET ? &change->values : &live->configured;
}

const struct config *live_values(const struct live *live, const struct option_spec *option)
{
    return values_in(live, &live->sum, option);
}

/* Each change of a set starts its sequences afresh. */
static struct route_set *build_set(const struct live *live, const struct change *change,
                                   const struct option_spec *option, struct error *error)
{
    const struct router *router = &live->app->router;
    const struct config *values = values_in(live, change, option);
    struct scripted_terms terms = {.is_configured = values == &live->configured,
                                   .files = &live->app->files,
                                   .epoch = change_mark(change, option).version};

    if (option->type == OPTION_TEXT)
        return scripted_fallback_new(router, values->fallback, terms, error);
    return scripted_routes_new(router, values->routes.items, values->routes.count, terms, error);
}

/* Builds the sets for which the change has news. Returns the option that failed, or NULL. Either
 * way, the caller releases `sets`. */
static const struct option_spec *build_sets(const struct live *live, const struct change *change,
                                            struct router_sets *sets, struct error *error)
{
    const struct option_spec *sources[] = {options_find("route"), options_find("fallback")};
    struct route_set **built[] = {&sets->routes, &sets->fallback};

    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        struct change_mark mark = change_mark(change, sources[i]);
        bool is_adopted =
            mark.version != 0 && mark.version == change_mark(&live->sum, sources[i]).version;

        if (mark.kind != CHANGE_NONE && !is_adopted &&
            (*built[i] = build_set(live, change, sources[i], error)) == NULL)
            return sources[i];
    }
    return NULL;
}

int live_check(const struct live *live, const struct change *change,
               const struct option_spec **culprit, struct error *error)
{
    struct router_sets sets = {0};

    *culprit = build_sets(live, change, &sets, error);
    router_release(&sets);
    return *culprit == NULL ? 0 : -1;
}

/* Text stays as it was configured, as other threads may be reading it. */
static void apply(struct live *live, const struct change *sum, struct router_sets sets)
{
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        if (option->type != OPTION_TEXT && option->type != OPTION_LIST)
            value_share(live->config, values_in(live, sum, option), option);
    router_use(&live->app->router, sets);
    dispatch_follow_config(live->service->dispatcher);
    stats_set(&live->service->gauges->unready, !live->config->ready);
    stats_set(&live->service->gauges->changes, sum->version);
}

int live_adopt(struct live *live, struct change *sum, struct error *error)
{
    struct router_sets sets = {0};
    bool is_built = build_sets(live, sum, &sets, error) == NULL &&
                    (sum->edits.serials == live->sum.edits.serials ||
                     stubs_adopt(live->app->stubs, &sum->edits, error) == 0);

    if (is_built) {
        apply(live, sum, sets);
        change_clear(&live->sum);
        live->sum = *sum;
        *sum = (struct change){0};
    }
    router_release(&sets);
    return is_built ? 0 : -1;
}

static int settle_edits_alone(struct live *live, const struct edits *call, struct error *error)
{
    struct edits sum = {0};

    if (!edits_add(&live->sum.edits, call, &sum))
        return error_set(error, "out of memory");
    if (stubs_adopt(live->app->stubs, &sum, error) != 0) {
        buffer_free(&sum.bytes);
        return -1;
    }
    buffer_free(&live->sum.edits.bytes);
    live->sum.edits = sum;
    live->settled++;
    return 0;
}

static int settle_alone(struct live *live, struct change *change, struct error *error)
{
    struct router_sets sets = {0};

    if (change->edits.serials > 0)
        return settle_edits_alone(live, &change->edits, error);
    for (size_t i = 0; i < options_count; i++)
        change->marks[i].version = live->sum.version + 1;

    bool is_built = build_sets(live, change, &sets, error) == NULL;
    if (is_built) {
        change_commit(&live->sum, change);
        apply(live, &live->sum, sets);
        live->settled++;
    }
    router_release(&sets);
    return is_built ? 0 : -1;
}

int live_propose(struct live *live, struct change *change, struct error *error)
{
    int result;

    change->version = live->sum.version;
    if (live->propose != NULL) {
        result = live->propose(live->context, change, error);
    } else {
        struct error words = change_describe(change);

        if ((result = settle_alone(live, change, error)) == 0)
            history_note(live->app->router.modules->stats, HISTORY_CONTROL, 0, words.text);
    }
    live->proposed += result == 0;
    return result;
}
