/* /gate holds its pool thread until it reads a byte from the FIFO that `--set gate=` names, so a
 * test decides when the pool is full and when it drains. As it arrives, it adds a byte to the file
 * that `--set arrivals=` names. */
#include <fcntl.h>
#include <stdatomic.h>
#include <tpoold.h>
#include <unistd.h>

static int fifo;
static int arrivals;
static atomic_uint started;

static void wait_at_gate(tpoold_request_t *request)
{
    unsigned place = ++started;
    char token;

    if (write(arrivals, "+", 1) == 1 && read(fifo, &token, 1) == 1)
        tpoold_printf(request, "%u", place);
}

static int open_setting(tpoold_server_t *server, const char *key, int mode)
{
    const char *path = tpoold_setting(server, key);

    return path ? open(path, mode | O_CLOEXEC) : -1;
}

static int start(tpoold_server_t *server)
{
    fifo = open_setting(server, "gate", O_RDONLY);
    arrivals = open_setting(server, "arrivals", O_WRONLY | O_APPEND);
    return fifo < 0 || arrivals < 0 ? tpoold_fail("it needs --set gate= and --set arrivals=") : 0;
}

static const tpoold_route_t routes[] = {
    {.path = "/gate", .handler = wait_at_gate},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start);
