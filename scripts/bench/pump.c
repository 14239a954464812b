/* The load generator for what wrk cannot do: raw echo, WebSocket, Unix sockets, large bodies read
 * in large blocks, and connections opened before the clock starts.
 *
 * Each connection sends BURST copies of a request, reads as many replies of a known size, and
 * does so ROUNDS times, and then while there is time. Prints the number of replies and the seconds
 * that they took.
 * UPGRADE_FILE is a request that each connection sends first, and that must get a 101. */
#include "endpoint.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/base/clock.h"

enum {
    MAX_CONNECTIONS = 16384,
    BLOCK_BYTES = 1 << 20,
    PATIENCE_MS = 10000
};

struct file {
    const char *data;
    size_t size;
};

struct connection {
    int fd;
    bool is_blocked;
    size_t sent;
    size_t received;
    size_t rounds;
};

struct pump {
    int epoll;
    struct file upgrade;
    struct file request;
    size_t reply_bytes;
    const char *reply_start;
    size_t burst;
    size_t count;
    struct connection connections[MAX_CONNECTIONS];
};

/* The server says nothing more until it is sent a message, so the reply ends what is read. */
static void upgrade(int fd, struct file request)
{
    char reply[1024] = "";
    if (send(fd, request.data, request.size, 0) < 0)
        err(1, "send");
    for (size_t size = 0; strstr(reply, "\r\n\r\n") == NULL;) {
        struct pollfd input = {.fd = fd, .events = POLLIN};
        poll(&input, 1, PATIENCE_MS);
        ssize_t more = recv(fd, reply + size, sizeof reply - 1 - size, 0);
        if (more <= 0)
            errx(1, "no reply to an upgrade");
        size += (size_t)more;
    }
    if (strstr(reply, "HTTP/1.1 101") != reply)
        errx(1, "unexpected reply: %.40s", reply);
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
    if (pump->upgrade.size > 0)
        upgrade(fd, pump->upgrade);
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
    size_t total = pump->burst * pump->request.size;
    while (connection->sent < total) {
        size_t at = connection->sent % pump->request.size;
        ssize_t size = send(connection->fd, pump->request.data + at, pump->request.size - at, 0);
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
static size_t run_until(struct pump *pump, size_t rounds, uint64_t deadline_ns)
{
    static struct epoll_event events[MAX_CONNECTIONS];
    size_t bursts = 0;
    for (size_t i = 0; i < pump->count; i++) {
        pump->connections[i].rounds = 0;
        start_burst(pump, &pump->connections[i]);
    }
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
            if (++connection->rounds < rounds || clock_now_ns() < deadline_ns)
                start_burst(pump, connection);
            else
                active--;
        }
    }
    return bursts * pump->burst;
}

static struct file load(const char *path)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(1, "%s", path);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    const char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    if (data == MAP_FAILED)
        err(1, "%s", path);
    return (struct file){data, size};
}

int main(int argc, char **argv)
{
    static struct pump pump;
    if (argc != 9 && argc != 10)
        errx(2, "usage: ADDRESS CONNECTIONS REQUEST_FILE REPLY_BYTES REPLY_START BURST ROUNDS "
                "SECONDS [UPGRADE_FILE]");
    pump.request = load(argv[3]);
    if (argc == 10)
        pump.upgrade = load(argv[9]);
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
    run_until(&pump, 1, 0);

    pump.burst = strtoul(argv[6], NULL, 10);
    uint64_t start_ns = clock_now_ns();
    uint64_t deadline_ns = start_ns + (uint64_t)(strtod(argv[8], NULL) * 1e9);
    size_t replies = run_until(&pump, strtoul(argv[7], NULL, 10), deadline_ns);
    printf("%zu %f\n", replies, (double)(clock_now_ns() - start_ns) / 1e9);
    return 0;
}
