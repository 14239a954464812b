/* Opens many streams, evenly over one pause, and times the gap before each event but the first.
 * Prints how many gaps there were, and then how far they were from the pause, in seconds: at the
 * median, at p99 and at worst. */
#include "endpoint.h"

#include <err.h>
#include <string.h>
#include <sys/epoll.h>

#include "server/base/clock.h"

#define REQUEST "GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n"

enum {
    MAX_STREAMS = 16384,
    MAX_EVENTS = 64,
    PATIENCE_MS = 10000
};

struct stream {
    int fd;
    uint64_t last_ns; /* 0 before its first event */
};

struct crowd {
    int epoll;
    uint64_t pause_ns;
    size_t events_left;
    size_t gap_count;
    struct stream streams[MAX_STREAMS];
    uint64_t errors_ns[MAX_STREAMS * MAX_EVENTS];
};

static void open_stream(const struct crowd *crowd, struct stream *stream, const char *address)
{
    struct endpoint endpoint = endpoint_parse(address);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = stream};

    stream->fd = socket(endpoint.any.sa_family, SOCK_STREAM, 0);
    if (stream->fd < 0 || connect(stream->fd, &endpoint.any, endpoint.size) < 0 ||
        epoll_ctl(crowd->epoll, EPOLL_CTL_ADD, stream->fd, &event) < 0)
        err(1, "connect to %s", address);
}

static void note_event(struct crowd *crowd, struct stream *stream, uint64_t now_ns)
{
    uint64_t gap_ns = now_ns - stream->last_ns;

    if (stream->last_ns != 0)
        crowd->errors_ns[crowd->gap_count++] =
            gap_ns > crowd->pause_ns ? gap_ns - crowd->pause_ns : crowd->pause_ns - gap_ns;
    stream->last_ns = now_ns;
    crowd->events_left--;
}

/* Each event is one small write, and so is never split. */
static void read_events(struct crowd *crowd, struct stream *stream)
{
    char text[4096];
    ssize_t size = recv(stream->fd, text, sizeof text - 1, 0);
    uint64_t now_ns = clock_now_ns();

    if (size <= 0)
        errx(1, "a stream was broken off");
    text[size] = '\0';
    for (const char *at = text; (at = strstr(at, "data:")) != NULL; at++)
        note_event(crowd, stream, now_ns);
}

static int read_ready(struct crowd *crowd, int timeout_ms)
{
    struct epoll_event events[64];
    int ready = epoll_wait(crowd->epoll, events, sizeof events / sizeof events[0], timeout_ms);

    for (int i = 0; i < ready; i++)
        read_events(crowd, events[i].data.ptr);
    return ready;
}

static int compare(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one;
    uint64_t b = *(const uint64_t *)other;

    return (a > b) - (a < b);
}

static double error_at(const struct crowd *crowd, size_t percent)
{
    size_t index = (crowd->gap_count - 1) * percent / 100;

    return (double)crowd->errors_ns[index] / 1e9;
}

int main(int argc, char **argv)
{
    static struct crowd crowd;
    if (argc != 5)
        errx(2, "usage: ADDRESS STREAMS EVENTS PAUSE_MS");

    size_t count = strtoul(argv[2], NULL, 10);
    size_t events = strtoul(argv[3], NULL, 10);
    if (count < 1 || count > MAX_STREAMS || events < 2 || events > MAX_EVENTS)
        errx(2, "1 to %d streams, of 2 to %d events", MAX_STREAMS, MAX_EVENTS);
    crowd.pause_ns = strtoul(argv[4], NULL, 10) * NS_PER_MS;
    crowd.events_left = count * events;
    crowd.epoll = epoll_create1(0);
    for (size_t i = 0; i < count; i++)
        open_stream(&crowd, &crowd.streams[i], argv[1]);

    uint64_t start_ns = clock_now_ns();
    for (size_t i = 0; i < count; i++) {
        while (clock_now_ns() < start_ns + crowd.pause_ns * i / count)
            read_ready(&crowd, 0);
        if (send(crowd.streams[i].fd, REQUEST, strlen(REQUEST), 0) < 0)
            err(1, "send");
    }
    while (crowd.events_left > 0) {
        if (read_ready(&crowd, PATIENCE_MS) <= 0)
            errx(1, "%zu events never came", crowd.events_left);
    }

    qsort(crowd.errors_ns, crowd.gap_count, sizeof crowd.errors_ns[0], compare);
    printf("%zu %f %f %f\n", crowd.gap_count, error_at(&crowd, 50), error_at(&crowd, 99),
           error_at(&crowd, 100));
    return 0;
}
