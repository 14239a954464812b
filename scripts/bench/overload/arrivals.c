/* An open-loop load generator: evenly spaced clients, each with a connection of its own, that
 * arrive whether or not the earlier ones were answered.
 *
 *     arrivals PORT PATH PATIENCE RATE SECONDS [RATE SECONDS]...
 *
 * Prints a line for each client: its planned start, its latency (both in nanoseconds) and its
 * status, which is 0 if no whole reply came within PATIENCE seconds. Latency counts from the
 * planned start, so a generator that falls behind makes the server look worse, never better. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "server/base/clock.h"

#define EVENTS 256

struct client {
    uint64_t planned_ns; /* from the start of the run */
    uint64_t latency_ns;
    int fd;
    bool asked;
    bool done;
    bool answered;
    size_t head_size;
    char head[sizeof("HTTP/1.1 200")];
};

struct run {
    struct sockaddr_in server;
    char *request;
    uint64_t patience_ns;
    struct client *clients;
    size_t count;
    size_t started;
    size_t oldest; /* every client before it is done */
    uint64_t zero_ns;
    int epoll;
    int timer;
};

static int must(int result, const char *call)
{
    if (result < 0)
        err(1, "%s", call);
    return result;
}

static double positive(const char *text)
{
    char *end;
    double number = strtod(text, &end);
    if (*end != '\0' || !(number > 0 && number <= 1e6))
        errx(2, "%s: expected a positive number, up to a million", text);
    return number;
}

static void plan_phase(struct run *run, double from_seconds, double rate, double seconds)
{
    size_t count = (size_t)(rate * seconds) + (rate * seconds < 1);
    run->clients = reallocarray(run->clients, run->count + count, sizeof(*run->clients));
    if (run->clients == NULL)
        err(1, "planning %zu clients", count);
    for (size_t i = 0; i < count; i++) {
        double at_seconds = from_seconds + (double)i / rate;
        run->clients[run->count++] = (struct client){.planned_ns = (uint64_t)(at_seconds * 1e9)};
    }
}

static uint64_t elapsed_ns(const struct run *run)
{
    return clock_now_ns() - run->zero_ns;
}

/* An ordinary close, as a client that gives up makes: to the server it looks like a half-close. */
static void finish(const struct run *run, struct client *client, bool whole)
{
    client->latency_ns = elapsed_ns(run) - client->planned_ns;
    client->answered = whole && client->latency_ns <= run->patience_ns;
    client->done = true;
    close(client->fd);
}

/* The request asks for a close, so the reply is whole when the stream ends. */
static void receive(const struct run *run, struct client *client)
{
    char bytes[4096];
    ssize_t size;
    while ((size = read(client->fd, bytes, sizeof(bytes))) > 0) {
        size_t kept = MIN((size_t)size, sizeof(client->head) - 1 - client->head_size);
        memcpy(client->head + client->head_size, bytes, kept);
        client->head_size += kept;
    }
    if (size == 0 || errno != EAGAIN)
        finish(run, client, size == 0);
}

static void advance(const struct run *run, struct client *client)
{
    if (client->asked)
        receive(run, client);
    else if (send(client->fd, run->request, strlen(run->request), MSG_NOSIGNAL) > 0)
        client->asked = true;
    else if (errno != EAGAIN)
        finish(run, client, false);
}

static void start(const struct run *run, struct client *client)
{
    client->fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
    if (connect(client->fd, (const struct sockaddr *)&run->server, sizeof(run->server)) < 0 &&
        errno != EINPROGRESS)
        err(1, "connect");
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = client};
    must(epoll_ctl(run->epoll, EPOLL_CTL_ADD, client->fd, &event), "epoll_ctl");
    advance(run, client); /* on loopback it has connected already, unless the backlog is full */
}

/* Starts the clients that are due, and ends those out of patience. Returns the next such time. */
static uint64_t keep_schedule(struct run *run)
{
    uint64_t now_ns = elapsed_ns(run);
    while (run->started < run->count && run->clients[run->started].planned_ns <= now_ns)
        start(run, &run->clients[run->started++]);

    uint64_t next_ns =
        run->started < run->count ? run->clients[run->started].planned_ns : UINT64_MAX;
    for (; run->oldest < run->started; run->oldest++) {
        struct client *client = &run->clients[run->oldest];
        if (client->done)
            continue;
        if (now_ns < client->planned_ns + run->patience_ns)
            return MIN(next_ns, client->planned_ns + run->patience_ns);
        finish(run, client, false);
    }
    return next_ns;
}

static void serve_events(const struct run *run, uint64_t until_ns)
{
    uint64_t at_ns = run->zero_ns + until_ns;
    struct itimerspec alarm = {.it_value = {(time_t)(at_ns / NS_PER_S), (long)(at_ns % NS_PER_S)}};
    must(timerfd_settime(run->timer, TFD_TIMER_ABSTIME, &alarm, NULL), "timerfd_settime");

    struct epoll_event events[EVENTS];
    int count = must(epoll_wait(run->epoll, events, EVENTS, -1), "epoll_wait");
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr != NULL)
            advance(run, events[i].data.ptr);
}

static void perform(struct run *run)
{
    run->epoll = must(epoll_create1(0), "epoll_create1");
    run->timer = must(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
    struct epoll_event event = {.events = EPOLLIN};
    must(epoll_ctl(run->epoll, EPOLL_CTL_ADD, run->timer, &event), "epoll_ctl");

    run->zero_ns = clock_now_ns();
    for (uint64_t next_ns; (next_ns = keep_schedule(run)) != UINT64_MAX;)
        serve_events(run, next_ns);
}

static void print_client(const struct client *client)
{
    long status = client->answered ? strtol(client->head + strlen("HTTP/1.1 "), NULL, 10) : 0;
    printf("%" PRIu64 " %" PRIu64 " %ld\n", client->planned_ns, client->latency_ns, status);
}

int main(int argc, char **argv)
{
    if (argc < 6 || argc % 2 != 0)
        errx(2, "usage: arrivals PORT PATH PATIENCE RATE SECONDS [RATE SECONDS]...");

    struct run run = {.server = {.sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)positive(argv[1])),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)},
                      .patience_ns = (uint64_t)(positive(argv[3]) * 1e9)};
    must(asprintf(&run.request, "GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
                  argv[2]),
         "asprintf");
    double from_seconds = 0;
    for (int i = 4; i < argc; i += 2) {
        plan_phase(&run, from_seconds, positive(argv[i]), positive(argv[i + 1]));
        from_seconds += positive(argv[i + 1]);
    }

    perform(&run);
    for (size_t i = 0; i < run.count; i++)
        print_client(&run.clients[i]);
    free(run.clients);
    free(run.request);
    return 0;
}
