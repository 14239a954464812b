/* A program around tpoold_start, with examples/hello.c as its module and tpoold's flags as its own.
 * It serves until it is killed. With "once" before the flags, it prints the milliseconds from the
 * call to the first reply, and ends. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <tpoold.h>
#include <unistd.h>

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool is_greeted(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    char reply[512] = "";
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bool has_reply = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                     dprintf(fd, "GET /hello HTTP/1.1\r\nHost: localhost\r\n\r\n") > 0 &&
                     read(fd, reply, sizeof(reply) - 1) > 0;

    if (fd >= 0)
        close(fd);
    return has_reply && strstr(reply, "hello, world") != NULL;
}

int main(int argc, char **argv)
{
    bool is_once = argc > 1 && strcmp(argv[1], "once") == 0;
    char error[256];
    double called_ms = now_ms();
    tpoold_server_t *server = tpoold_start(&tpoold_module, (const char *const *)argv + 1 + is_once,
                                           NULL, error, sizeof(error));

    if (server == NULL) {
        (void)fprintf(stderr, "%s\n", error);
        return EXIT_FAILURE;
    }
    if (!is_once)
        pause();
    if (!is_greeted(tpoold_port(server, "http")))
        return EXIT_FAILURE;
    (void)printf("%f\n", now_ms() - called_ms);
    return tpoold_stop(server) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
