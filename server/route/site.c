#include "server/route/site.h"

#include <errno.h>
#include <stdlib.h>

#include "server/base/crash.h"
#include "server/base/report.h"
#include "server/config/config.h"
#include "server/module/module.h"
#include "server/route/scripted.h"
#include "server/stats/stats.h"

#define KEY_OF_WORKERS 0 /* among the sequences: they count themselves */

struct site {
    const struct config *config;
    const struct site_tables *tables;
    struct stats *stats;
    struct sequences *sequences;
    struct topics *topics;
    bool screens;
    atomic_bool is_draining;
    struct router *router;
    struct router *admin_router;
    tpoold_route_t *endpoints;
    tpoold_route_t *targets; /* the same without --prefix */

    struct report_limit thread_failures;
    pthread_mutex_t lock; /* over the next field */
    struct error thread_failure;

    size_t module_count;
    tpoold_server_t *modules;
};

/* Takes on the module that has just been opened in the next place. */
static int add_module(struct site *site, struct error *error)
{
    tpoold_server_t *module = &site->modules[site->module_count++];

    site->screens |= module->declared.before != NULL;
    return router_add(site->router, module->routes, module->file, module, error);
}

static int add_handler(struct site *site, const char *name, int descriptor, struct error *error)
{
    if (strcmp(name, CONFIG_BUILTIN) == 0) {
        router_set_last_resort(site->router, site->tables->grpc_route);
        return router_add(site->router, site->endpoints, "the built-in endpoints", NULL, error);
    }

    if (module_open(&site->modules[site->module_count], site->config, name, descriptor, error) < 0)
        return -1;
    return add_module(site, error);
}

static int add_scripted(struct site *site, struct error *error)
{
    const struct config *config = site->config;
    struct scripted_terms terms = {.may_name_files = true};
    struct router_sets sets = {0};

    if (router_add_targets(site->router, site->targets, "the built-in endpoints", error) < 0)
        return -1;
    sets.routes =
        scripted_routes_new(site->router, config->routes.items, config->routes.count, terms, error);
    if (sets.routes != NULL)
        sets.fallback = scripted_fallback_new(site->router, config->fallback, terms, error);

    int result = sets.fallback != NULL ? 0 : -1;
    site_use_routes(site, sets);
    router_release(&sets);
    return result;
}

static int add_routes(struct site *site, const struct module_files *files, struct error *error)
{
    const struct config *config = site->config;

    if (router_add(site->admin_router, site->tables->admin, "the admin pages", NULL, error) < 0 ||
        router_add(site->admin_router, site->tables->probes, "the probes", NULL, error) < 0 ||
        router_add(site->router, site->tables->probes, "the probes", NULL, error) < 0)
        return -1;

    if (config->linked_module != NULL &&
        (module_open_linked(site->modules, config, error) < 0 || add_module(site, error) < 0))
        return -1;
    for (size_t i = 0; i < config->handlers.count; i++) {
        int descriptor = files != NULL ? module_files_descriptor(files, i) : -1;
        if (add_handler(site, config->handlers.items[i], descriptor, error) < 0)
            return -1;
    }
    if (config->listeners[LISTENER_TCP].count > 0 && site_tcp_module(site, error) == NULL)
        return -1;
    return add_scripted(site, error);
}

static struct site *site_new(const struct config *config, const struct site_tables *tables,
                             struct stats *stats, struct sequences *sequences)
{
    struct site *site = calloc(1, sizeof(*site));
    if (site == NULL)
        return NULL;

    site->config = config;
    site->tables = tables;
    site->stats = stats;
    site->sequences = sequences;
    site->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    site->modules = calloc(config->handlers.count + 1, sizeof(*site->modules)); /* one is linked */
    site->router = router_new(site, config, false);
    site->admin_router = router_new(site, config, true);
    site->endpoints = tables->endpoints(config);
    site->targets = tables->endpoints(&(struct config){.prefix = NULL});
    if (site->modules == NULL || site->router == NULL || site->admin_router == NULL ||
        site->endpoints == NULL || site->targets == NULL) {
        site_close(site);
        return NULL;
    }
    return site;
}

struct site *site_open(const struct config *config, const struct site_tables *tables,
                       struct stats *stats, struct sequences *sequences,
                       const struct module_files *files, struct error *error)
{
    struct site *site = site_new(config, tables, stats, sequences);

    if (site == NULL) {
        error_set(error, "cannot set up the routes: %m");
    } else if (add_routes(site, files, error) < 0) {
        site_close(site);
        return NULL;
    }
    return site;
}

void site_close(struct site *site)
{
    if (site == NULL)
        return;
    router_free(site->admin_router);
    router_free(site->router);
    free(site->targets);
    free(site->endpoints);
    for (size_t i = 0; i < site->module_count; i++)
        module_close(&site->modules[i]);
    free(site->modules);
    pthread_mutex_destroy(&site->lock);
    free(site);
}

/* The first `count` modules, last first. */
static void stop_modules(struct site *site, size_t count, void (*stop)(tpoold_server_t *module))
{
    while (count > 0)
        stop(&site->modules[--count]);
}

/* All the modules in order, or none. */
static int start_modules(struct site *site,
                         int (*start)(tpoold_server_t *module, struct error *error),
                         void (*stop)(tpoold_server_t *module), struct error *error)
{
    for (size_t i = 0; i < site->module_count; i++) {
        if (start(&site->modules[i], error) < 0) {
            stop_modules(site, i, stop);
            return -1;
        }
    }
    return 0;
}

void site_use_topics(struct site *site, struct topics *topics)
{
    site->topics = topics;
    for (size_t i = 0; i < site->module_count; i++)
        site->modules[i].topics = topics;
}

void site_begin_drain(struct site *site)
{
    atomic_store(&site->is_draining, true);
    for (size_t i = 0; i < site->module_count; i++)
        atomic_store(&site->modules[i].draining, true);
}

bool site_is_draining(const struct site *site)
{
    return atomic_load(&site->is_draining);
}

int site_start(struct site *site, struct error *error)
{
    for (size_t i = 0; i < site->module_count; i++) {
        site->modules[i].stats = site->stats;
        site->modules[i].slot_number = stats_slot_number(site->stats, stats_own_slot(site->stats));
    }
    return start_modules(site, module_start, module_stop, error);
}

void site_stop(struct site *site)
{
    stop_modules(site, site->module_count, module_stop);
}

int site_thread_start(struct site *site)
{
    struct error error;

    if (start_modules(site, module_thread_start, module_thread_stop, &error) == 0) {
        crash_thread_start();
        return 0;
    }

    report_limited(&site->thread_failures, TPOOL_LOG_ERROR, "%s", error.text);
    pthread_mutex_lock(&site->lock);
    if (site->thread_failure.text[0] == '\0')
        site->thread_failure = error;
    pthread_mutex_unlock(&site->lock);
    errno = ECANCELED;
    return -1;
}

void site_thread_stop(struct site *site)
{
    crash_thread_stop();
    stop_modules(site, site->module_count, module_thread_stop);
}

void site_report_unread_settings(const struct site *site)
{
    if (site->module_count > 0 && site->config->settings.count > 0 &&
        sequences_next(site->sequences, SEQUENCE_OF_SERVER, KEY_OF_WORKERS) == 0)
        module_report_unread_settings(site->modules, site->module_count);
}

bool site_thread_failure(struct site *site, struct error *error)
{
    pthread_mutex_lock(&site->lock);
    bool failed = site->thread_failure.text[0] != '\0';
    if (failed)
        *error = site->thread_failure;
    pthread_mutex_unlock(&site->lock);
    return failed;
}

void site_use_routes(struct site *site, struct router_sets sets)
{
    router_use(site->router, sets);
}

const struct router *site_router(const struct site *site)
{
    return site->router;
}

const struct router *site_admin_router(const struct site *site)
{
    return site->admin_router;
}

const struct config *site_config(const struct site *site)
{
    return site->config;
}

struct stats *site_stats(const struct site *site)
{
    return site->stats;
}

struct sequences *site_sequences(const struct site *site)
{
    return site->sequences;
}

tpoold_server_t *site_module_at(const struct site *site, size_t index)
{
    return index < site->module_count ? &site->modules[index] : NULL;
}

tpoold_server_t *site_tcp_module(const struct site *site, struct error *error)
{
    tpoold_server_t *found = NULL;

    for (size_t i = 0; i < site->module_count; i++) {
        if (site->modules[i].declared.tcp_handler == NULL)
            continue;
        if (found != NULL) {
            error_set(error, "--tcp serves one protocol, but both %s and %s have a .tcp_handler",
                      found->file, site->modules[i].file);
            return NULL;
        }
        found = &site->modules[i];
    }
    if (found == NULL)
        error_set(error, "--tcp needs a --handler module that has a .tcp_handler");
    return found;
}

bool site_screens(const struct site *site)
{
    return site->screens;
}

struct topics *site_topics(const struct site *site)
{
    return site->topics;
}

uint64_t site_working_bytes(const struct site *site, const struct head *head, uint64_t body_size)
{
    return site->tables->working_bytes(site->config, head, body_size);
}

bool site_is_ready(const struct site *site)
{
    for (size_t i = 0; i < site->module_count; i++) {
        if (!atomic_load_explicit(&site->modules[i].ready, memory_order_relaxed))
            return false;
    }
    return true;
}
