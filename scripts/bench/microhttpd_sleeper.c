/* libmicrohttpd's thread pool, with keep-alive and a handler that sleeps. */
#include "endpoint.h"

#include <err.h>
#include <microhttpd.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_CONNECTIONS = 16384,
    CONNECTION_BYTES = 4096
};

struct work {
    useconds_t sleep_us;
    struct MHD_Response *reply;
};

static enum MHD_Result sleep_and_answer(void *context, struct MHD_Connection *connection,
                                        const char *path, const char *method, const char *version,
                                        const char *body, size_t *body_size, void **state)
{
    (void)path, (void)method, (void)version, (void)body, (void)body_size;
    const struct work *work = context;
    if (*state == NULL) {
        /* A reply to this first call would cost the connection its keep-alive. */
        *state = context;
        return MHD_YES;
    }
    usleep(work->sleep_us);
    return MHD_queue_response(connection, MHD_HTTP_OK, work->reply);
}

/* Left to accept for themselves, a few threads would take most of the connections. */
static void share_out(struct MHD_Daemon *daemon, const char *port)
{
    struct endpoint endpoint = endpoint_parse(port);
    int listener = socket(endpoint.any.sa_family, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, &endpoint.any, endpoint.size) < 0 ||
        listen(listener, MAX_CONNECTIONS) < 0)
        err(1, "listen on %s", port);
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
        MHD_add_connection(daemon, fd, &endpoint.any, endpoint.size);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: PORT THREADS MICROSECONDS GREETING");
    signal(SIGPIPE, SIG_IGN);

    struct work work = {
        .sleep_us = (useconds_t)strtoul(argv[3], NULL, 10),
        .reply = MHD_create_response_from_buffer(strlen(argv[4]), argv[4], MHD_RESPMEM_PERSISTENT),
    };
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_THREAD_POOL_SIZE, strtol(argv[2], NULL, 10), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TURBO | MHD_USE_NO_LISTEN_SOCKET | MHD_USE_ITC;
    struct MHD_Daemon *daemon = MHD_start_daemon(flags, 0, NULL, NULL, sleep_and_answer, &work,
                                                 MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (daemon == NULL)
        errx(1, "libmicrohttpd failed");
    share_out(daemon, argv[1]);
    err(1, "accept");
}
