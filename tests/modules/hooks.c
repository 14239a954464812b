/* Logs each hook as it runs. A start hook fails while the file that `--set fail_start=` or
 * `--set fail_thread=` names exists. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

static atomic_int threads;

static bool must_fail(tpoold_server_t *server, const char *setting)
{
    const char *file = tpoold_setting(server, setting);
    return file != NULL && access(file, F_OK) == 0;
}

static int start(tpoold_server_t *server)
{
    if (must_fail(server, "fail_start"))
        return tpoold_fail("the %s is down", "database");
    tpoold_log(TPOOLD_INFO, "hook start");
    return 0;
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    tpoold_log(TPOOLD_INFO, "hook stop with %d threads", (int)threads);
}

static int thread_start(tpoold_server_t *server, void **state)
{
    if (must_fail(server, "fail_thread"))
        return tpoold_fail("no connection is left");

    pid_t *owner = *state = malloc(sizeof *owner);
    if (owner == NULL)
        return -1;
    *owner = gettid();
    threads++;
    return 0;
}

static void thread_stop(tpoold_server_t *server, void *state)
{
    (void)server;
    if (*(pid_t *)state == gettid())
        threads--;
    free(state);
}

static void count_threads(tpoold_request_t *request)
{
    const pid_t *owner = tpoold_thread_state(request);

    if (*owner == gettid())
        tpoold_printf(request, "%d", (int)threads);
}

static void setting(tpoold_request_t *request)
{
    const char *value = tpoold_setting(tpoold_server(request), tpoold_subpath(request));

    if (value != NULL)
        tpoold_print(request, value);
    else
        tpoold_set_status(request, 404);
}

static void set_ready(tpoold_request_t *request)
{
    tpoold_set_ready(tpoold_server(request), strcmp(tpoold_subpath(request), "yes") == 0);
    tpoold_set_status(request, 204);
}

static void log_body(tpoold_request_t *request)
{
    tpoold_log(TPOOLD_DEBUG, "too small to mention");
    tpoold_log(TPOOLD_WARN, "%s", tpoold_body_text(request));
    tpoold_set_status(request, 204);
}

/* With the default action, which a sanitizer would have replaced. */
static void crash(tpoold_request_t *request)
{
    sigset_t set;

    (void)request;
    sigemptyset(&set);
    sigaddset(&set, SIGSEGV);
    signal(SIGSEGV, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(SIGSEGV);
}

static const tpoold_route_t routes[] = {
    {.path = "/threads", .handler = count_threads},
    {.path = "/setting", .handler = setting, .flags = TPOOLD_PREFIX},
    {.path = "/ready", .handler = set_ready, .flags = TPOOLD_PREFIX},
    {.path = "/log", .handler = log_body},
    {.path = "/crash", .handler = crash},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop, .thread_start = thread_start,
              .thread_stop = thread_stop);
