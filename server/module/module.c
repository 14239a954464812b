/* Running a module's hooks, and the calls that a module makes on its server. */
#include "server/module/module.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "server/base/report.h"
#include "server/config/config.h"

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

int module_start(tpoold_server_t *module, struct error *error)
{
    if (module->declared.start == NULL)
        return 0;
    enter_hook(error);
    return leave_hook(module, "start", module->declared.start(module), error);
}

void module_stop(tpoold_server_t *module)
{
    if (module->declared.stop != NULL)
        module->declared.stop(module);
}

static void stop_thread(tpoold_server_t *module, void *state)
{
    if (module->declared.thread_stop != NULL)
        module->declared.thread_stop(module, state);
}

int module_thread_start(tpoold_server_t *module, struct error *error)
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

void module_thread_stop(tpoold_server_t *module)
{
    stop_thread(module, module_thread_state(module));
}

void *module_thread_state(const tpoold_server_t *module)
{
    return pthread_getspecific(module->thread_state);
}

int tpoold_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (hook_cause != NULL)
        (void)vsnprintf(hook_cause->text, sizeof(hook_cause->text), format, arguments);
    else if (report_log() != NULL)
        log_vprintf(report_log(), TPOOL_LOG_ERROR, format, arguments);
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

    va_start(arguments, format);
    if (report_log() != NULL)
        log_vprintf(report_log(), levels[MIN((size_t)level, TPOOLD_ERROR)], format, arguments);
    va_end(arguments);
}

const char *tpoold_setting(const tpoold_server_t *server, const char *key)
{
    const struct string_list *settings = &server->config->settings;
    const char *value = NULL;
    size_t size = strlen(key);

    for (size_t i = 0; i < settings->count; i++) {
        const char *setting = settings->items[i];
        if (strncmp(setting, key, size) != 0 || setting[size] != '=')
            continue;
        value = setting + size + 1;
        /* Relaxed: the flag guards no other memory. */
        atomic_store_explicit(&server->has_read[i], true, memory_order_relaxed);
    }
    return value;
}

/* The warning shows no value, as one may be a secret. */
void module_report_unread_settings(const tpoold_server_t *modules, size_t count)
{
    const struct string_list *settings = &modules[0].config->settings;
    struct error names;

    error_set(&names, "%s", modules[0].file);
    for (size_t i = 1; i < count; i++)
        error_set(&names, "%s or %s", names.text, modules[i].file);

    for (size_t i = 0; i < settings->count; i++) {
        bool is_read = false;
        for (size_t j = 0; j < count; j++)
            is_read |= atomic_load_explicit(&modules[j].has_read[i], memory_order_relaxed);
        if (!is_read)
            report(TPOOL_LOG_WARN, "--set %.*s was not read at start by %s; is it misspelt?",
                   (int)strcspn(settings->items[i], "="), settings->items[i], names.text);
    }
}

void tpoold_notify(tpoold_server_t *server, const char *topic)
{
    topics_notify(server->topics, topics_key(topic));
}

bool tpoold_draining(tpoold_server_t *server)
{
    return atomic_load(&server->draining);
}

void tpoold_set_ready(tpoold_server_t *server, bool ready)
{
    /* Relaxed: the flag guards no other memory. */
    if (atomic_exchange_explicit(&server->ready, ready, memory_order_relaxed) != ready)
        report(ready ? TPOOL_LOG_INFO : TPOOL_LOG_WARN, "--handler %s reports that it is %s",
               server->file, ready ? "ready" : "not ready");
}
