#include "server/app/app.h"

#include <stdlib.h>

#include "server/app/scripted.h"
#include "server/config/config.h"

#define KEY_OF_WORKERS 0 /* among the sequences: they count themselves */

static const char builtin_owner[] = "the built-in endpoints";

/* `module` is NULL if it failed to load. */
static int add_module(struct router *router, tpoold_server_t *module, struct error *error)
{
    return module != NULL ? router_add(router, module->routes, module->file, module, error) : -1;
}

static int add_handlers(struct app *app, const struct app_tables *tables,
                        const struct module_files *files, struct error *error)
{
    struct router *router = &app->router;
    const struct string_list *names = &router->config->handlers;
    int result = 0;

    if (router->config->linked_module != NULL)
        result = add_module(router, modules_add_linked(&app->modules, error), error);
    for (size_t i = 0; result == 0 && i < names->count; i++) {
        const char *name = names->items[i];
        int descriptor = files != NULL ? module_files_descriptor(files, i) : -1;

        if (strcmp(name, CONFIG_BUILTIN) == 0) {
            router->last_resort = tables->grpc_route;
            result = router_add(router, app->endpoints, builtin_owner, NULL, error);
        } else {
            result =
                add_module(router, modules_load(&app->modules, name, descriptor, error), error);
        }
    }
    return result;
}

static int add_scripted(struct app *app, struct error *error)
{
    struct router *router = &app->router;
    const struct config *config = router->config;
    struct scripted_terms terms = {.is_configured = true, .files = &app->files};
    struct router_sets sets = {0};

    sets.routes =
        scripted_routes_new(router, config->routes.items, config->routes.count, terms, error);
    if (sets.routes != NULL)
        sets.fallback = scripted_fallback_new(router, config->fallback, terms, error);

    int result = sets.fallback != NULL ? 0 : -1;
    router_use(router, sets);
    router_release(&sets);
    return result;
}

static int add_routes(struct app *app, const struct app_tables *tables,
                      const struct module_files *files, struct error *error)
{
    bool serves_tcp = app->router.config->listeners[LISTENER_TCP].count > 0;

    if (router_add(&app->admin_router, tables->admin, "the admin pages", NULL, error) < 0 ||
        router_add(&app->admin_router, tables->probes, "the probes", NULL, error) < 0 ||
        router_add(&app->router, tables->probes, "the probes", NULL, error) < 0 ||
        add_handlers(app, tables, files, error) < 0 ||
        (serves_tcp && modules_find_tcp(&app->modules, error) == NULL) ||
        router_add_targets(&app->router, app->targets, builtin_owner, error) < 0)
        return -1;
    return add_scripted(app, error);
}

struct app *app_open(const struct config *config, const struct app_tables *tables,
                     struct stats *stats, struct sequences *sequences,
                     const struct module_files *files, struct error *error)
{
    struct app *app = calloc(1, sizeof(*app));

    if (app == NULL || !modules_open(&app->modules, config, stats) ||
        !router_open(&app->router, &app->modules, &app_answers, false) ||
        !router_open(&app->admin_router, &app->modules, &app_answers, true) ||
        (app->endpoints = tables->endpoints(config)) == NULL ||
        (app->targets = tables->endpoints(&(struct config){.prefix = NULL})) == NULL) {
        error_set(error, "cannot set up the routes: %m");
        app_close(app);
        return NULL;
    }

    app->router.sequences = sequences;
    app->router.working_bytes = tables->working_bytes;
    if (add_routes(app, tables, files, error) == 0)
        return app;
    app_close(app);
    return NULL;
}

void app_close(struct app *app)
{
    if (app == NULL)
        return;
    buffer_free(&app->files);
    free(app->targets);
    free(app->endpoints);
    router_close(&app->admin_router);
    router_close(&app->router);
    modules_close(&app->modules);
    free(app);
}

void app_report_unread_settings(const struct app *app)
{
    if (app->modules.count > 0 && app->modules.config->settings.count > 0 &&
        sequences_next(app->router.sequences, SEQUENCE_OF_SERVER, KEY_OF_WORKERS) == 0)
        modules_report_unread_settings(&app->modules);
}
