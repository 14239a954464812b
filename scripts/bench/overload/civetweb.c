/* civetweb with a handler that sleeps: civetweb PORT THREADS MILLISECONDS */
#include <civetweb.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int sleep_and_answer(struct mg_connection *connection)
{
    usleep(*(useconds_t *)mg_get_user_data(mg_get_context(connection)));
    mg_printf(connection, "HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\nok\n");
    return 200;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: civetweb PORT THREADS MILLISECONDS");

    char address[32];
    snprintf(address, sizeof(address), "127.0.0.1:%s", argv[1]);
    const char *options[] = {
        "listening_ports", address, "num_threads", argv[2], "tcp_nodelay", "1", NULL,
    };
    useconds_t sleep_us = (useconds_t)strtoul(argv[3], NULL, 10) * 1000;

    mg_init_library(0);
    /* mg_start already serves, so a handler that is set after it would miss the first clients. */
    struct mg_callbacks callbacks = {.begin_request = sleep_and_answer};
    if (mg_start(&callbacks, &sleep_us, options) == NULL)
        errx(1, "cannot serve on %s", address);
    pause();
    return 0;
}
