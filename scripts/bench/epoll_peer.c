/* The limit for pipelined requests: a bare epoll loop that parses nothing. It counts the empty
 * lines in what it reads, and writes as many fixed replies at once. */
#include "listener.h"

#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>

enum {
    MAX_EVENTS = 1024,
    MAX_DESCRIPTORS = 32768,
    READ_BYTES = 4096,
    MAX_REQUESTS = READ_BYTES / 2 + 1,
    MAX_REPLY_BYTES = 256
};

static char replies[MAX_REQUESTS * MAX_REPLY_BYTES];
static size_t reply_bytes;

static void prepare_replies(const char *greeting)
{
    snprintf(replies, MAX_REPLY_BYTES,
             "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\n"
             "Content-Type: text/plain\r\nContent-Length: %zu\r\n\r\n%s",
             strlen(greeting), greeting);
    reply_bytes = strlen(replies);
    for (size_t i = 1; i < MAX_REQUESTS; i++)
        memcpy(replies + i * reply_bytes, replies, reply_bytes);
}

/* `unfinished` is the length of the line that the last read ended in. */
static size_t count_requests(const char *data, size_t size, size_t *unfinished)
{
    const char *end = data + size;
    size_t count = 0;

    for (const char *newline; (newline = memchr(data, '\n', (size_t)(end - data))) != NULL;) {
        count += *unfinished + (size_t)(newline - data) == strlen("\r");
        *unfinished = 0;
        data = newline + 1;
    }
    *unfinished += (size_t)(end - data);
    return count;
}

/* The socket blocks, so a write is never partial. */
static void answer(int fd)
{
    static size_t unfinished[MAX_DESCRIPTORS];
    char data[READ_BYTES];

    ssize_t size = recv(fd, data, sizeof data, 0);
    if (size > 0) {
        size_t count = count_requests(data, (size_t)size, &unfinished[fd]);
        if (send(fd, replies, count * reply_bytes, MSG_NOSIGNAL) >= 0)
            return;
    }
    unfinished[fd] = 0;
    close(fd);
}

static void watch(int epoll, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (fd >= MAX_DESCRIPTORS || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        errx(1, "cannot watch descriptor %d", fd);
}

int main(int argc, char **argv)
{
    static struct epoll_event events[MAX_EVENTS];

    if (argc != 4)
        errx(2, "usage: ADDRESS PROCESSES GREETING");
    prepare_replies(argv[3]);
    int listener = listen_in_processes(argv[1], argv[2]);
    int epoll = epoll_create1(0);
    watch(epoll, listener);

    for (;;) {
        int ready = epoll_wait(epoll, events, MAX_EVENTS, -1);
        for (int i = 0; i < ready; i++) {
            if (events[i].data.fd != listener) {
                answer(events[i].data.fd);
                continue;
            }
            for (int client; (client = accept(listener, NULL, NULL)) >= 0;)
                watch(epoll, client);
        }
    }
}
