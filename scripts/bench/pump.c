/* The load generator for what wrk cannot do: raw echo, Unix sockets, large bodies read in large
 * blocks, and connections opened before the clock starts.
 *
 * Each connection sends BURST copies of a request, reads as many replies of a known size, and
 * repeats while there is time. Prints the number of replies and the seconds that they took. */
#include "endpoint.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_CONNECTIONS = 16384,
    BLOCK_BYTES = 1 << 20,
    PATIENCE_MS = 10000
};

struct connection {
    int fd;
    bool is_blocked;
    size_t sent;
    size_t received;
};

struct pump {
    int epoll;
    const char *request;
    size_t request_bytes;
    size_t reply_bytes;
    const char *reply_start;
    size_t burst;
    size_t count;
    struct connection connections[MAX_CONNECTIONS];
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void open_connection(struct pump *pump, struct connection *connection, const char *address)
{
    struct endpoint endpoint = endpoint_parse(address);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};
    int fd = socket(endpoint.any.sa_family, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, &endpoint.any, endpoint.size) < 0 ||
        fcntl(fd, F_SETFL, O_NONBLOCK) < 0 || epoll_ctl(pump->epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        err(1, "connect to %s", address);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    connection->fd = fd;
}

static void set_blocked(const struct pump *pump, struct connection *connection, bool is_blocked)
{
    struct epoll_event event = {.events = EPOLLIN | (is_blocked ? EPOLLOUT : 0),
                                .data.ptr = connection};
    if (connection->is_blocked != is_blocked)
        epoll_ctl(pump->epoll, EPOLL_CTL_MOD, connection->fd, &event);
    connection->is_blocked = is_blocked;
}

static void send_more(const struct pump *pump, struct connection *connection)
{
    size_t total = pump->burst * pump->request_bytes;
    while (connection->sent < total) {
        size_t at = connection->sent % pump->request_bytes;
        ssize_t size = send(connection->fd, pump->request + at, pump->request_bytes - at, 0);
        if (size < 0 && errno == EAGAIN)
            break;
        if (size < 0)
            err(1, "send");
        connection->sent += (size_t)size;
    }
    set_blocked(pump, connection, connection->sent < total);
}

/* Returns whether the burst is complete. */
static bool receive_more(const struct pump *pump, struct connection *connection)
{
    static char block[BLOCK_BYTES];
    ssize_t size = recv(connection->fd, block, sizeof block, 0);
    if (size <= 0)
        errx(1, "the server closed a connection");
    if (connection->received == 0 &&
        memcmp(block, pump->reply_start, strlen(pump->reply_start)) != 0)
        errx(1, "unexpected reply: %.40s", block);
    connection->received += (size_t)size;
    return connection->received == pump->burst * pump->reply_bytes;
}

static void start_burst(const struct pump *pump, struct connection *connection)
{
    connection->sent = connection->received = 0;
    send_more(pump, connection);
}

/* Returns the number of replies. */
static size_t run_until(struct pump *pump, double deadline)
{
    static struct epoll_event events[MAX_CONNECTIONS];
    size_t bursts = 0;
    for (size_t i = 0; i < pump->count; i++)
        start_burst(pump, &pump->connections[i]);
    for (size_t active = pump->count; active > 0;) {
        int ready = epoll_wait(pump->epoll, events, MAX_CONNECTIONS, PATIENCE_MS);
        if (ready <= 0)
            errx(1, "the server stopped answering");
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (events[i].events & EPOLLOUT)
                send_more(pump, connection);
            if (events[i].events == EPOLLOUT || !receive_more(pump, connection))
                continue;
            bursts++;
            if (now() < deadline)
                start_burst(pump, connection);
            else
                active--;
        }
    }
    return bursts * pump->burst;
}

static void load_request(struct pump *pump, const char *path)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(1, "%s", path);
    pump->request_bytes = (size_t)lseek(fd, 0, SEEK_END);
    pump->request = mmap(NULL, pump->request_bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    if (pump->request == MAP_FAILED)
        err(1, "%s", path);
}

int main(int argc, char **argv)
{
    static struct pump pump;
    if (argc != 8)
        errx(2, "usage: ADDRESS CONNECTIONS REQUEST_FILE REPLY_BYTES REPLY_START BURST SECONDS");
    load_request(&pump, argv[3]);
    pump.count = strtoul(argv[2], NULL, 10);
    pump.reply_bytes = strtoul(argv[4], NULL, 10);
    pump.reply_start = argv[5];
    if (pump.count > MAX_CONNECTIONS)
        errx(2, "at most %d connections", MAX_CONNECTIONS);
    pump.epoll = epoll_create1(0);
    for (size_t i = 0; i < pump.count; i++)
        open_connection(&pump, &pump.connections[i], argv[1]);

    /* One untimed exchange each, so that a server that forks has done so. */
    pump.burst = 1;
    run_until(&pump, 0);

    pump.burst = strtoul(argv[6], NULL, 10);
    double start = now();
    size_t replies = run_until(&pump, start + strtod(argv[7], NULL));
    printf("%zu %f\n", replies, now() - start);
    return 0;
}
