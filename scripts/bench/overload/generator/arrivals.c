/* An open-loop load generator: its clients arrive when a plan says so, whether or not the earlier
 * ones were answered. Each reads its whole reply, or leaves after PATIENCE seconds.
 *
 *     arrivals PORT close|keep-alive|tls|http2|grpc CHANNELS PATIENCE PLAN_FILE
 *
 * The first three are HTTP/1; `close` and `tls` make a connection for each client. The others share
 * CHANNELS connections. The plan has a line for each client, in order: its start, the bytes that it
 * uploads, and its path.
 *
 * Prints a line for each client: how late it started, its latency, its outcome and the bytes of its
 * reply's body. Times are in nanoseconds. Latency counts from the planned start, so a generator
 * that falls behind makes the server look worse, never better. */
#include "arrivals.h"

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "server/base/clock.h"

/* Few, so that arrivals do not wait behind many handshakes. */
#define EVENTS 4

static uint64_t elapsed_ns(const struct run *run)
{
    return clock_now_ns() - run->zero_ns;
}

void arrivals_finish(const struct run *run, struct client *client, int outcome)
{
    if (client->outcome != PENDING)
        return;
    client->latency_ns = elapsed_ns(run) - client->planned_ns;
    client->outcome = client->latency_ns <= run->patience_ns ? outcome : UNANSWERED;
}

/* Starts the clients that are due, and ends those out of patience. Returns the next such time. */
static uint64_t keep_schedule(struct run *run)
{
    uint64_t now_ns = elapsed_ns(run);
    while (run->started < run->count && run->clients[run->started].planned_ns <= now_ns) {
        struct client *client = &run->clients[run->started++];
        client->lateness_ns = elapsed_ns(run) - client->planned_ns;
        run->protocol->start(run, client);
    }

    uint64_t next_ns =
        run->started < run->count ? run->clients[run->started].planned_ns : UINT64_MAX;
    for (; run->oldest < run->started; run->oldest++) {
        struct client *client = &run->clients[run->oldest];
        if (client->outcome != PENDING)
            continue;
        if (now_ns < client->planned_ns + run->patience_ns)
            return MIN(next_ns, client->planned_ns + run->patience_ns);
        arrivals_finish(run, client, UNANSWERED);
        run->protocol->leave(client);
    }
    return next_ns;
}

static void serve_events(struct run *run, uint64_t until_ns)
{
    uint64_t now_ns = elapsed_ns(run);
    uint64_t wait_ns = until_ns > now_ns ? until_ns - now_ns : 0;
    struct timespec wait = {(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)};
    struct epoll_event events[EVENTS];

    int count = epoll_pwait2(run->epoll, events, EVENTS, &wait, NULL);
    if (count < 0)
        err(1, "epoll_pwait2");
    for (int i = 0; i < count; i++)
        run->protocol->advance(run, events[i].data.ptr);
}

static void choose_protocol(struct run *run, const char *name)
{
    run->is_grpc = strcmp(name, "grpc") == 0;
    run->keeps_alive = strcmp(name, "keep-alive") == 0;
    run->protocol = run->is_grpc || strcmp(name, "http2") == 0 ? &http2 : &http1;
    if (strcmp(name, "tls") == 0) {
        run->tls = SSL_CTX_new(TLS_client_method());
        if (run->tls == NULL)
            errx(1, "SSL_CTX_new failed");
    } else if (run->protocol == &http1 && !run->keeps_alive && strcmp(name, "close") != 0) {
        errx(2, "there is no protocol %s", name);
    }
}

static void read_plan(struct run *run, const char *name)
{
    FILE *file = fopen(name, "r");
    char line[1024];
    size_t room = 0;

    if (file == NULL)
        err(1, "%s", name);
    while (fgets(line, sizeof(line), file) != NULL) {
        if (run->count == room) {
            room = 2 * room + 1;
            run->clients = reallocarray(run->clients, room, sizeof(*run->clients));
        }
        struct client client = {.outcome = PENDING};
        char *rest;
        client.planned_ns = strtoull(line, &rest, 10);
        client.upload_bytes = strtoul(rest, &rest, 10);
        rest += strspn(rest, " ");
        client.path = strndup(rest, strcspn(rest, "\n"));
        if (run->clients == NULL || client.path == NULL)
            err(1, "planning %zu clients", room);
        run->clients[run->count++] = client;
    }
    fclose(file);
}

int main(int argc, char **argv)
{
    static struct run run;

    if (argc != 6)
        errx(2, "usage: arrivals PORT PROTOCOL CHANNELS PATIENCE PLAN_FILE");
    run.server = endpoint_parse(argv[1]);
    choose_protocol(&run, argv[2]);
    run.channels = strtoul(argv[3], NULL, 10);
    run.patience_ns = (uint64_t)(strtod(argv[4], NULL) * 1e9);
    if (run.channels == 0 || run.patience_ns == 0)
        errx(2, "CHANNELS and PATIENCE must be positive");
    read_plan(&run, argv[5]);

    signal(SIGPIPE, SIG_IGN);
    run.epoll = epoll_create1(0);
    if (run.epoll < 0)
        err(1, "epoll_create1");
    run.zero_ns = clock_now_ns();
    for (uint64_t next_ns; (next_ns = keep_schedule(&run)) != UINT64_MAX;)
        serve_events(&run, next_ns);

    for (const struct client *each = run.clients; each < run.clients + run.count; each++)
        printf("%" PRIu64 " %" PRIu64 " %d %zu\n", each->lateness_ns, each->latency_ns,
               each->outcome, each->received);
    return 0;
}
