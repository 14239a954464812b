/* Holds up its worker: the start hook waits while the file that `--set stall_start=` names exists,
 * and the stop hook likewise for `--set stall_stop=`. */
#include <tpoold.h>
#include <unistd.h>

static void stall(tpoold_server_t *server, const char *setting)
{
    const char *file = tpoold_setting(server, setting);

    if (file == NULL || access(file, F_OK) != 0)
        return;
    tpoold_log(TPOOLD_WARN, "%s holds process %d", setting, (int)getpid());
    while (access(file, F_OK) == 0)
        usleep(5000);
}

static int start(tpoold_server_t *server)
{
    stall(server, "stall_start");
    return 0;
}

static void stop(tpoold_server_t *server)
{
    stall(server, "stall_stop");
}

static void tell_pid(tpoold_request_t *request)
{
    tpoold_printf(request, "%d", (int)getpid());
}

static const tpoold_route_t routes[] = {
    {.path = "/pid", .handler = tell_pid},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop);
