/* Running a module's hooks, and the calls that a module makes on its server. */
#include "server/module/module.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "server/base/crash.h"
#include "server/base/report.h"
#include "server/config/config.h"
#include "server/stats/stats.h"

/* Where tpoold_fail writes, while this thread is in a start hook. */
static _Thread_local struct error *hook_cause;

static void enter_hook(struct error *error)
{
    error_set(error, "it gave no cause");
    hook_cause = error;
}

static int leave_hook(const tpoold_server_t *module, const char *hook, int result,
                      struct error *error)
{
    hook_cause = NULL;
    if (result == 0)
        return 0;
    return error_set(error, "--handler %s: its %s hook failed: %s", module->file, hook,
                     error->text);
}

static int module_start(tpoold_server_t *module, struct error *error)
{
    if (module->declared.start == NULL)
        return 0;
    enter_hook(error);
    return leave_hook(module, "start", module->declared.start(module), error);
}

static void module_stop(tpoold_server_t *module)
{
    if (module->declared.stop != NULL)
        module->declared.stop(module);
}

static void stop_thread(tpoold_server_t *module, void *state)
{
    if (module->declared.thread_stop != NULL)
        module->declared.thread_stop(module, state);
}

static int module_thread_start(tpoold_server_t *module, struct error *error)
{
    void *state = NULL;

    if (module->declared.thread_start == NULL)
        return 0;
    enter_hook(error);
    if (leave_hook(module, "thread_start", module->declared.thread_start(module, &state), error))
        return -1;

    errno = pthread_setspecific(module->thread_state, state);
    if (errno == 0)
        return 0;
    error_set(error, "--handler %s: pthread_setspecific: %m", module->file);
    stop_thread(module, state);
    return -1;
}

static void module_thread_stop(tpoold_server_t *module)
{
    stop_thread(module, pthread_getspecific(module->thread_state));
}

/* The first `count` modules, last first. */
static void stop_modules(struct modules *modules, size_t count,
                         void (*stop)(tpoold_server_t *module))
{
    while (count > 0)
        stop(&modules->items[--count]);
}

/* All the modules in order, or none. */
static int start_modules(struct modules *modules,
                         int (*start)(tpoold_server_t *module, struct error *error),
                         void (*stop)(tpoold_server_t *module), struct error *error)
{
    for (size_t i = 0; i < modules->count; i++) {
        if (start(&modules->items[i], error) < 0) {
            stop_modules(modules, i, stop);
            return -1;
        }
    }
    return 0;
}

int modules_start(struct modules *modules, struct topics *topics, struct error *error)
{
    modules->topics = topics;
    return start_modules(modules, module_start, module_stop, error);
}

void modules_stop(struct modules *modules)
{
    stop_modules(modules, modules->count, module_stop);
}

int modules_thread_start(struct modules *modules)
{
    struct error error;

    if (start_modules(modules, module_thread_start, module_thread_stop, &error) == 0) {
        crash_thread_start();
        return 0;
    }

    report_limited(&modules->thread_failures, TPOOL_LOG_ERROR, "%s", error.text);
    pthread_mutex_lock(&modules->lock);
    if (modules->thread_failure.text[0] == '\0')
        modules->thread_failure = error;
    pthread_mutex_unlock(&modules->lock);
    errno = ECANCELED;
    return -1;
}

void modules_thread_stop(struct modules *modules)
{
    crash_thread_stop();
    stop_modules(modules, modules->count, module_thread_stop);
}

bool modules_thread_failure(struct modules *modules, struct error *error)
{
    pthread_mutex_lock(&modules->lock);
    bool failed = modules->thread_failure.text[0] != '\0';
    if (failed)
        *error = modules->thread_failure;
    pthread_mutex_unlock(&modules->lock);
    return failed;
}

/* ---- A module's calls ---- */

/* These calls have no request to fail. */
static bool is_null(const void *argument, const char *call)
{
    static struct report_limit limit;

    if (argument == NULL)
        report_limited(&limit, TPOOL_LOG_ERROR, "a module passed NULL to %s", call);
    return argument == NULL;
}

int tpoold_fail(const char *format, ...)
{
    va_list arguments;

    if (is_null(format, __func__))
        return -1;
    va_start(arguments, format);
    if (hook_cause != NULL)
        (void)vsnprintf(hook_cause->text, sizeof(hook_cause->text), format, arguments);
    else
        report_list(TPOOL_LOG_ERROR, format, arguments);
    va_end(arguments);
    return -1;
}

void tpoold_log(enum tpoold_level level, const char *format, ...)
{
    static const int levels[] = {
        [TPOOLD_DEBUG] = TPOOL_LOG_DEBUG,
        [TPOOLD_INFO] = TPOOL_LOG_INFO,
        [TPOOLD_WARN] = TPOOL_LOG_WARN,
        [TPOOLD_ERROR] = TPOOL_LOG_ERROR,
    };
    va_list arguments;

    if (is_null(format, __func__))
        return;
    va_start(arguments, format);
    report_list(levels[MIN((size_t)level, TPOOLD_ERROR)], format, arguments);
    va_end(arguments);
}

const char *tpoold_setting(const tpoold_server_t *server, const char *key)
{
    if (is_null(server, __func__) || is_null(key, __func__))
        return NULL;

    const struct string_list *settings = &server->all->config->settings;
    const char *value = NULL;
    size_t size = strlen(key);

    for (size_t i = 0; i < settings->count; i++) {
        const char *setting = settings->items[i];
        if (strncmp(setting, key, size) != 0 || setting[size] != '=')
            continue;
        value = setting + size + 1;
        /* Relaxed: the flag guards no other memory. */
        atomic_store_explicit(&server->all->setting_was_read[i], true, memory_order_relaxed);
    }
    return value;
}

/* The warning shows no value, as one may be a secret. */
void modules_report_unread_settings(const struct modules *modules)
{
    const struct string_list *settings = &modules->config->settings;
    struct error names;

    error_set(&names, "%s", modules->items[0].file);
    for (size_t i = 1; i < modules->count; i++)
        error_set(&names, "%s or %s", names.text, modules->items[i].file);

    for (size_t i = 0; i < settings->count; i++) {
        if (!atomic_load_explicit(&modules->setting_was_read[i], memory_order_relaxed))
            report(TPOOL_LOG_WARN, "--set %.*s was not read at start by %s; is it misspelt?",
                   (int)strcspn(settings->items[i], "="), settings->items[i], names.text);
    }
}

void tpoold_notify(tpoold_server_t *server, const char *topic)
{
    if (!is_null(server, __func__) && !is_null(topic, __func__))
        topics_notify(server->all->topics, topics_key(topic));
}

void *tpoold_context(tpoold_server_t *server)
{
    return is_null(server, __func__) ? NULL : server->all->config->context;
}

bool modules_are_draining(const struct modules *modules)
{
    return stats_get(&modules->gauges->retiring);
}

bool tpoold_draining(tpoold_server_t *server)
{
    return !is_null(server, __func__) && modules_are_draining(server->all);
}

void tpoold_set_ready(tpoold_server_t *server, bool ready)
{
    if (is_null(server, __func__))
        return;

    /* Relaxed: the flag guards no other memory. */
    if (atomic_exchange_explicit(&server->ready, ready, memory_order_relaxed) != ready)
        report(ready ? TPOOL_LOG_INFO : TPOOL_LOG_WARN, "--handler %s reports that it is %s",
               server->file, ready ? "ready" : "not ready");
}

bool modules_are_ready(const struct modules *modules)
{
    for (size_t i = 0; i < modules->count; i++) {
        if (!atomic_load_explicit(&modules->items[i].ready, memory_order_relaxed))
            return false;
    }
    return true;
}
