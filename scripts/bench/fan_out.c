/* Times a plain request on each of many connections, and then, with the same connections as
 * subscribers, one notify. Prints the seconds of each round: a line for each of the two. */
#include "endpoint.h"

#include <err.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "server/base/clock.h"

#define GET(path) "GET " path " HTTP/1.1\r\nHost: localhost\r\n\r\n"

enum {
    MAX_CONNECTIONS = 16384,
    PATIENCE_MS = 10000
};

struct crowd {
    int epoll;
    int notifier;
    int count;
    int fds[MAX_CONNECTIONS];
};

static int open_connection(const char *address)
{
    struct endpoint endpoint = endpoint_parse(address);
    int fd = socket(endpoint.any.sa_family, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, &endpoint.any, endpoint.size) < 0)
        err(1, "connect to %s", address);
    return fd;
}

static void send_text(int fd, const char *text)
{
    if (send(fd, text, strlen(text), 0) < 0)
        err(1, "send");
}

/* Each reply and event is one small write, and so one read. */
static void expect(int fd, const char *text)
{
    char bytes[1024];
    ssize_t size = recv(fd, bytes, sizeof bytes, 0);
    if (size <= 0 || memmem(bytes, (size_t)size, text, strlen(text)) == NULL)
        errx(1, "a connection did not get \"%s\"", text);
}

static void await_all(const struct crowd *crowd, const char *text)
{
    static struct epoll_event events[MAX_CONNECTIONS];
    for (int left = crowd->count; left > 0;) {
        int ready = epoll_wait(crowd->epoll, events, MAX_CONNECTIONS, PATIENCE_MS);
        if (ready <= 0)
            errx(1, "%d connections got nothing", left);
        for (int i = 0; i < ready; i++)
            expect(events[i].data.fd, text);
        left -= ready;
    }
}

static void ask_all(const struct crowd *crowd, const char *request)
{
    for (int i = 0; i < crowd->count; i++)
        send_text(crowd->fds[i], request);
    await_all(crowd, "HTTP/1.1 200");
}

static void ask_plainly(const struct crowd *crowd)
{
    ask_all(crowd, GET("/plain"));
}

static void notify(const struct crowd *crowd)
{
    send_text(crowd->notifier, GET("/notify"));
    await_all(crowd, "data: ");
    expect(crowd->notifier, "HTTP/1.1 200");
}

static void time_rounds(const struct crowd *crowd, void (*round)(const struct crowd *), long rounds)
{
    round(crowd); /* a warm-up */
    for (; rounds > 0; rounds--) {
        uint64_t start_ns = clock_now_ns();
        round(crowd);
        printf("%f ", (double)(clock_now_ns() - start_ns) / 1e9);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    static struct crowd crowd;
    if (argc != 4)
        errx(2, "usage: ADDRESS CONNECTIONS ROUNDS");
    crowd.count = (int)strtol(argv[2], NULL, 10);
    if (crowd.count > MAX_CONNECTIONS)
        errx(2, "at most %d connections", MAX_CONNECTIONS);
    crowd.epoll = epoll_create1(0);
    for (int i = 0; i < crowd.count; i++) {
        crowd.fds[i] = open_connection(argv[1]);
        struct epoll_event event = {.events = EPOLLIN, .data.fd = crowd.fds[i]};
        if (epoll_ctl(crowd.epoll, EPOLL_CTL_ADD, crowd.fds[i], &event) < 0)
            err(1, "epoll_ctl");
    }

    long rounds = strtol(argv[3], NULL, 10);
    time_rounds(&crowd, ask_plainly, rounds);
    ask_all(&crowd, GET("/events"));
    crowd.notifier = open_connection(argv[1]);
    time_rounds(&crowd, notify, rounds);
    return 0;
}
