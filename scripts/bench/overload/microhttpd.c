/* libmicrohttpd's thread pool with a handler that sleeps: microhttpd PORT THREADS MILLISECONDS */
#include <arpa/inet.h>
#include <err.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

struct work {
    useconds_t sleep_us;
    struct MHD_Response *reply;
};

static enum MHD_Result sleep_and_answer(void *context, struct MHD_Connection *connection,
                                        const char *path, const char *method, const char *version,
                                        const char *body, size_t *body_size, void **state)
{
    (void)path, (void)method, (void)version, (void)body, (void)body_size, (void)state;
    const struct work *work = context;
    usleep(work->sleep_us);
    return MHD_queue_response(connection, MHD_HTTP_OK, work->reply);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: microhttpd PORT THREADS MILLISECONDS");

    static char body[] = "ok\n";
    struct work work = {
        .sleep_us = (useconds_t)strtoul(argv[3], NULL, 10) * 1000,
        .reply = MHD_create_response_from_buffer(sizeof(body) - 1, body, MHD_RESPMEM_PERSISTENT),
    };
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10)),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    unsigned threads = (unsigned)strtoul(argv[2], NULL, 10);

    if (work.reply == NULL ||
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, sleep_and_answer, &work,
                         MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_THREAD_POOL_SIZE, threads,
                         MHD_OPTION_END) == NULL)
        errx(1, "cannot serve on port %s", argv[1]);
    pause();
    return 0;
}
