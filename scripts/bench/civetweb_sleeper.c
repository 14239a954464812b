/* civetweb with a handler that sleeps. A connection that is kept alive keeps its thread, so the
 * clients beyond THREADS then get no answer at all. */
#include <civetweb.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct work {
    useconds_t sleep_us;
    char reply[256];
};

static int sleep_and_answer(struct mg_connection *connection, void *context)
{
    const struct work *work = context;

    usleep(work->sleep_us);
    mg_write(connection, work->reply, strlen(work->reply));
    return 200;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        errx(2, "usage: PORT THREADS MICROSECONDS GREETING keep-alive|close");

    char address[32];
    snprintf(address, sizeof(address), "127.0.0.1:%s", argv[1]);
    const char *keeps_alive = strcmp(argv[5], "close") != 0 ? "yes" : "no";
    const char *options[] = {
        "listening_ports",
        address,
        "num_threads",
        argv[2],
        "tcp_nodelay",
        "1",
        "listen_backlog",
        "4096",
        "connection_queue",
        "4096",
        "enable_keep_alive",
        keeps_alive,
        NULL,
    };
    struct work work = {.sleep_us = (useconds_t)strtoul(argv[3], NULL, 10)};
    snprintf(work.reply, sizeof(work.reply),
             "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\nConnection: %s\r\n\r\n%s", strlen(argv[4]),
             argv[5], argv[4]);

    mg_init_library(0);
    struct mg_context *server = mg_start(&(struct mg_callbacks){0}, NULL, options);
    if (server == NULL)
        errx(1, "cannot serve on %s", address);
    mg_set_request_handler(server, "/", sleep_and_answer, &work);
    pause();
    return 0;
}
