/* Loading a module, and reading what it declares, whichever tpoold.h it was built with. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/config/config.h"
#include "server/module/module.h"

static void *load(const char *file, int descriptor, struct error *error)
{
    char path[PATH_MAX + sizeof("./")];

    /* A name with no slash would be looked for among the system's libraries. */
    if (descriptor < 0)
        (void)snprintf(path, sizeof(path), "%s%s", strchr(file, '/') != NULL ? "" : "./", file);
    else
        (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);

    /* NOW: a missing symbol is an error here, and not a crash in some later request. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        const char *cause = dlerror();
        size_t size = strlen(path);
        if (strncmp(cause, path, size) == 0 && strncmp(cause + size, ": ", 2) == 0)
            cause += size + 2;
        error_set(error, "--handler %s: cannot load it: %s", file, cause);
    }
    return library;
}

static int check(const tpoold_module_t *declared, const char *file, struct error *error)
{
    if (declared == NULL)
        return error_set(error,
                         "--handler %s: it lacks the symbol tpoold_module, which "
                         "TPOOLD_MODULE(...) defines",
                         file);
    if (declared->abi != TPOOLD_ABI)
        return error_set(error,
                         "--handler %s: it was built for ABI version %u and this server has %d; "
                         "rebuild it with this server's tpoold.h",
                         file, declared->abi, TPOOLD_ABI);
    return 0;
}

/* Copies a struct from a module that was built with an older or a newer tpoold.h. False if it sets
 * a field that this server lacks. */
static bool adopt(void *ours, size_t our_size, const char *theirs, size_t their_size)
{
    memset(ours, 0, our_size);
    memcpy(ours, theirs, MIN(our_size, their_size));
    for (size_t i = our_size; i < their_size; i++) {
        if (theirs[i] != 0)
            return false;
    }
    return true;
}

static int refuse_newer(const char *file, struct error *error)
{
    return error_set(error, "--handler %s: it uses a field of a newer tpoold.h than this server's",
                     file);
}

/* The kernel reads a file's name without crashing, and says when it cannot. */
static bool is_readable(const char *text)
{
    return text == NULL || access(text, F_OK) == 0 || errno != EFAULT;
}

/* In a static program, dladdr knows of nothing. */
static bool is_code(const void *address)
{
    Dl_info library;
    return STATIC_LINK ? is_readable(address) : dladdr(address, &library) != 0;
}

/* Nothing gives the size of a table. But what lies past one with no end is unlikely to have text
 * and code just where a route does. */
static bool is_route(const tpoold_route_t *route)
{
    return is_readable(route->method) && is_readable(route->path) && is_readable(route->summary) &&
           (route->handler == NULL || is_code((const void *)route->handler));
}

static int make_limits(tpoold_server_t *module, size_t count, struct error *error)
{
    if ((module->limits = calloc(count, sizeof(*module->limits))) == NULL)
        return error_set(error, "--handler %s: out of memory", module->file);
    for (size_t i = 0; i < count; i++)
        route_limit_init(&module->limits[i], module->routes[i].max_running,
                         module->routes[i].max_waiting);
    return 0;
}

static int adopt_routes(tpoold_server_t *module, const tpoold_module_t *declared,
                        struct error *error)
{
    const char *next = (const char *)declared->routes;

    for (size_t count = 1; next != NULL; count++, next += declared->route_size) {
        tpoold_route_t *routes = reallocarray(module->routes, count, sizeof(*routes));
        if (routes == NULL)
            return error_set(error, "--handler %s: cannot read its routes: %m", module->file);

        tpoold_route_t *route = &routes[count - 1];
        module->declared.routes = module->routes = routes;
        bool is_known = adopt(route, sizeof(*route), next, declared->route_size);
        if (!is_route(route))
            return error_set(error, "--handler %s: its routes do not end with TPOOLD_ROUTES_END",
                             module->file);
        if (!is_known)
            return refuse_newer(module->file, error);
        if (route->path == NULL && route->handler == NULL)
            return make_limits(module, count, error);
    }
    return 0;
}

static int adopt_module(tpoold_server_t *module, const tpoold_module_t *declared,
                        struct error *error)
{
    if (check(declared, module->file, error) < 0)
        return -1;
    if (!adopt(&module->declared, sizeof(module->declared), (const char *)declared, declared->size))
        return refuse_newer(module->file, error);
    if ((module->declared.tcp_length == NULL) != (module->declared.tcp_handler == NULL))
        return error_set(error, "--handler %s: it needs both .tcp_length and .tcp_handler",
                         module->file);
    if (module->declared.routes == NULL && module->declared.start == NULL &&
        module->declared.before == NULL && module->declared.format_error == NULL &&
        module->declared.log == NULL && module->declared.tcp_handler == NULL)
        return error_set(error, "--handler %s: its TPOOLD_MODULE has no .routes", module->file);
    if (adopt_routes(module, declared, error) < 0)
        return -1;

    errno = pthread_key_create(&module->thread_state, NULL);
    return errno == 0 ? 0 : error_set(error, "--handler %s: pthread_key_create: %m", module->file);
}

static tpoold_server_t *add(struct modules *modules, const char *file,
                            const tpoold_module_t *declared, struct error *error)
{
    tpoold_server_t *module = &modules->items[modules->count];

    *module = (struct tpoold_server){.all = modules, .file = file, .ready = true};
    if (adopt_module(module, declared, error) < 0) {
        free(module->limits);
        free(module->routes);
        return NULL;
    }
    modules->count++;
    modules->screens |= module->declared.before != NULL;
    return module;
}

tpoold_server_t *modules_load(struct modules *modules, const char *file, int descriptor,
                              struct error *error)
{
    void *library = load(file, descriptor, error);
    return library != NULL ? add(modules, file, dlsym(library, "tpoold_module"), error) : NULL;
}

tpoold_server_t *modules_add_linked(struct modules *modules, struct error *error)
{
    const tpoold_module_t *linked = modules->config->linked_module;
    tpoold_module_t declared;

    /* The library is linked statically, so a struct written without TPOOLD_MODULE has its sizes. */
    if (linked->abi == 0) {
        declared = *linked;
        declared.abi = TPOOLD_ABI;
        declared.size = sizeof(declared);
        declared.route_size = sizeof(tpoold_route_t);
        linked = &declared;
    }
    return add(modules, program_invocation_short_name, linked, error);
}

bool modules_open(struct modules *modules, const struct config *config, struct stats *stats)
{
    *modules = (struct modules){
        .config = config,
        .stats = stats,
        .items = calloc(config->handlers.count + 1, sizeof(*modules->items)), /* one is linked */
        .setting_was_read = calloc(config->settings.count + 1, sizeof(atomic_bool)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    return modules->items != NULL && modules->setting_was_read != NULL;
}

void modules_close(struct modules *modules)
{
    for (size_t i = 0; i < modules->count; i++) {
        pthread_key_delete(modules->items[i].thread_state);
        free(modules->items[i].limits);
        free(modules->items[i].routes);
    }
    pthread_mutex_destroy(&modules->lock);
    free(modules->setting_was_read);
    free(modules->items);
}

tpoold_server_t *modules_find_tcp(const struct modules *modules, struct error *error)
{
    tpoold_server_t *found = NULL;

    for (size_t i = 0; i < modules->count; i++) {
        if (modules->items[i].declared.tcp_handler == NULL)
            continue;
        if (found != NULL) {
            error_set(error, "--tcp serves one protocol, but both %s and %s have a .tcp_handler",
                      found->file, modules->items[i].file);
            return NULL;
        }
        found = &modules->items[i];
    }
    if (found == NULL)
        error_set(error, "--tcp needs a --handler module that has a .tcp_handler");
    return found;
}
