/* /gate holds its pool thread until it reads a byte from the FIFO that `--set gate=` names, so a
 * test decides when the pool is full and when it drains. */
#include <fcntl.h>
#include <stdatomic.h>
#include <tpoold.h>
#include <unistd.h>

static int fifo;
static atomic_uint started;

static void wait_at_gate(tpoold_request_t *request)
{
    unsigned place = ++started;
    char token;

    if (read(fifo, &token, 1) == 1)
        tpoold_printf(request, "%u", place);
}

static int open_fifo(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "gate");

    fifo = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fifo < 0 ? tpoold_fail("--set gate= must name a FIFO") : 0;
}

static const tpoold_route_t routes[] = {
    {.path = "/gate", .handler = wait_at_gate},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = open_fifo);
