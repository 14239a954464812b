#include "server/process/generation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/base/report.h"
#include "server/net/tls/tls.h"
#include "server/process/listeners.h"
#include "server/stats/record.h"
#include "server/stubs/folder.h"
#include "server/stubs/stubs.h"
#include "server/worker/tables.h"

/* The configuration does not know the sockets that came from systemd. */
static int check_admin(const struct generation *generation, struct error *error)
{
    for (size_t i = 0; i < generation->listeners.count; i++) {
        const struct listener *listener = &generation->listeners.items[i];

        if (listener->kind == LISTENER_ADMIN &&
            config_check_admin(generation->config, &listener->bound, error) != 0)
            return -1;
    }
    return 0;
}

static int open_record(struct generation *generation, const struct generation *previous,
                       struct error *error)
{
    unsigned capacity = generation->config->record;
    size_t body_limit = generation->config->record_body_bytes;

    if (previous->record != NULL && previous->config->record == capacity &&
        previous->config->record_body_bytes == body_limit)
        generation->record = record_hold(previous->record);
    else if (capacity > 0 && (generation->record = record_new(capacity, body_limit)) == NULL)
        return error_set(error, "--record %u: cannot map its memory: %m", capacity);
    return 0;
}

static int open_parts(struct generation *generation, const struct generation *previous,
                      struct error *error)
{
    const struct config *config = generation->config;

    if (account_find(&generation->account, config->is_embedded ? NULL : config->user, error) != 0 ||
        logs_open(&generation->logs, config, error) != 0)
        return -1;
    if (!config->no_master && (generation->modules = module_files_read(config, error)) == NULL)
        return -1;
    if (folder_copy(config, &generation->stubs, error) != 0)
        return -1;
    if ((generation->sequences = sequences_new()) == NULL)
        return error_set(error, "cannot map the shared sequences: %m");
    generation->topics = previous->topics != NULL ? topics_hold(previous->topics) : topics_new();
    if (generation->topics == NULL)
        return error_set(error, "cannot map the shared topics: %m");
    if (listeners_open(&generation->listeners, config, &previous->listeners, error) != 0 ||
        check_admin(generation, error) != 0 || open_record(generation, previous, error) != 0)
        return -1;
    if (listeners_have(&generation->listeners, LISTENER_HTTPS) &&
        (generation->tls = tls_context_new(config, previous->tls, error)) == NULL)
        return -1;
    return 0;
}

struct generation *generation_open(struct config *config, const struct generation *previous,
                                   struct error *error)
{
    struct generation *generation = calloc(1, sizeof(*generation));
    if (generation == NULL) {
        config_free(config);
        error_set(error, "out of memory");
        return NULL;
    }

    generation->config = config;
    if (open_parts(generation, previous, error) != 0) {
        generation_discard(generation, previous);
        return NULL;
    }
    return generation;
}

static int check_tls(const struct config *config, struct error *error)
{
    if (config->listeners[LISTENER_HTTPS].count == 0 && !config->tls_cert && !config->tls_client_ca)
        return 0;

    struct tls_context *tls = tls_context_new(config, NULL, error);
    int result = tls != NULL ? 0 : -1;
    tls_context_free(tls);
    return result;
}

static int check_stubs(struct router *router, config_warn_fn *warn, struct error *error)
{
    struct buffer copy = {0};
    struct stubs *stubs = NULL;

    if (folder_copy(router->config, &copy, error) == 0)
        stubs = stubs_open(router, buffer_span(&copy), warn, error);

    int result = stubs != NULL ? 0 : -1;
    stubs_close(stubs);
    buffer_free(&copy);
    return result;
}

static int check_app(const struct config *config, config_warn_fn *warn, struct error *error)
{
    struct module_files *files = NULL;
    if (!config->no_master && (files = module_files_read(config, error)) == NULL)
        return -1;

    struct app *app = app_open(config, &tables_builtin, NULL, NULL, files, error);
    int result = app != NULL ? check_stubs(&app->router, warn, error) : -1;
    app_close(app);
    module_files_free(files);
    return result;
}

int generation_check(const struct config *config, config_warn_fn *warn, struct error *error)
{
    struct account account;
    int result = account_find(&account, config->user, error);

    account_free(&account);
    if (result != 0 || check_tls(config, error) != 0)
        return -1;
    return check_app(config, warn, error);
}

static void report_missing_from(const struct listeners *others, const struct listeners *listeners,
                                const char *verb)
{
    for (size_t i = 0; i < listeners->count; i++) {
        const struct listener *listener = &listeners->items[i];
        const struct listener *same = listeners_find(others, listener);
        char text[ADDRESS_TEXT_SIZE];

        if (same == NULL || same->kind != listener->kind)
            report(TPOOL_LOG_INFO, "%s %s %s", verb, listener_kind_name(listener->kind),
                   address_format(&listener->bound, text));
    }
}

static void report_warning(const char *text)
{
    report(TPOOL_LOG_WARN, "%s", text);
}

int generation_publish(struct generation *generation, const struct generation *previous,
                       struct error *error)
{
    const struct config *config = generation->config;

    if (generation->tls != NULL && tls_context_export(generation->tls, config, error) != 0)
        return -1;

    config_warn(config, report_warning);
    if ((config->control || config->record > 0) &&
        !listeners_have(&generation->listeners, LISTENER_ADMIN))
        report(TPOOL_LOG_WARN, "--%s has no use without --admin",
               config->control ? "control" : "record");
    if (previous->config != NULL)
        config_warn_of_overrides(config, previous->config, report_warning);
    report(TPOOL_LOG_INFO, "capacity %" PRIu64 " = %u worker%s x (%u threads + %u queue)",
           (uint64_t)config->workers * (config->threads + config->queue), config->workers,
           config->workers == 1 ? "" : "s", config->threads, config->queue);
    report_missing_from(&generation->listeners, &previous->listeners, "closing");
    report_missing_from(previous->config ? &previous->listeners : &(struct listeners){0},
                        &generation->listeners, "listening");

    /* Last, as whoever waits for this file takes it to mean that all the rest is done. */
    if (config->ports_file != NULL)
        return ports_file_write(config->ports_file, &generation->listeners, error);
    return 0;
}

void generation_discard(struct generation *generation, const struct generation *kept)
{
    listeners_unlink(&generation->listeners, &kept->listeners);
    generation_free(generation);
}

void generation_free(struct generation *generation)
{
    if (generation == NULL)
        return;
    tls_context_free(generation->tls);
    record_release(generation->record);
    listeners_free(&generation->listeners);
    topics_release(generation->topics);
    sequences_free(generation->sequences);
    buffer_free(&generation->stubs);
    module_files_free(generation->modules);
    logs_close(&generation->logs);
    account_free(&generation->account);
    config_free(generation->config);
    free(generation);
}
