/* Has metrics of its own, crashes on request, and starts child processes. */
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <tpoold.h>
#include <unistd.h>

static long number(tpoold_request_t *request, const char *name)
{
    const char *text = tpoold_param(request, name);
    return text != NULL ? strtol(text, NULL, 10) : 1;
}

static void count(tpoold_request_t *request)
{
    tpoold_counter_t *counter =
        tpoold_counter(tpoold_server(request), tpoold_param(request, "name"), "Counted.");

    tpoold_counter_add(counter, (uint64_t)number(request, "by"));
    tpoold_set_status(request, counter != NULL ? 204 : 400);
}

static void gauge(tpoold_request_t *request)
{
    tpoold_gauge_t *found =
        tpoold_gauge(tpoold_server(request), tpoold_param(request, "name"), "Gauged.");

    tpoold_gauge_add(found, number(request, "by"));
    tpoold_set_status(request, found != NULL ? 204 : 400);
}

static void crash_by_abort(tpoold_request_t *request)
{
    (void)request;
    abort();
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static long descend(long depth)
{
    volatile long frame[64] = {depth};
    return depth == 0 ? 0 : descend(depth - 1) + frame[0];
}

static void overflow(tpoold_request_t *request)
{
    tpoold_printf(request, "%ld", descend(number(request, "depth")));
}

static int spawn(pid_t *pid, char *const argv[])
{
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int error = posix_spawnp(pid, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static void signal_child(tpoold_request_t *request)
{
    char program[] = "sleep";
    char seconds[] = "20";
    pid_t pid = 0;
    int status = 0;

    if (spawn(&pid, (char *[]){program, seconds, NULL}) == 0 &&
        kill(pid, (int)number(request, "signal")) == 0 && waitpid(pid, &status, 0) == pid)
        tpoold_printf(request, "%d", WTERMSIG(status));
}

static int start(tpoold_server_t *server)
{
    tpoold_counter_add(tpoold_counter(server, "starts_total", "Workers that started."), 1);
    tpoold_gauge_set(tpoold_gauge(server, "tens", "Ten for each worker."), 10);
    return 0;
}

static const tpoold_route_t routes[] = {
    {.path = "/count", .handler = count},
    {.path = "/gauge", .handler = gauge},
    {.method = "GET", .path = "/abort/{why}", .handler = crash_by_abort},
    {.path = "/overflow", .handler = overflow},
    {.path = "/child", .handler = signal_child},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start);
