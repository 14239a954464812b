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

static int sleep_and_answer(struct mg_connection *connection)
{
    const struct work *work = mg_get_user_data(mg_get_context(connection));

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
    /* mg_start already serves, so a handler that is set after it would miss the first clients. */
    if (mg_start(&(struct mg_callbacks){.begin_request = sleep_and_answer}, &work, options) == NULL)
        errx(1, "cannot serve on %s", address);
    pause();
    return 0;
}
