/* The load generator for UDP. Keeps IN_FLIGHT datagrams on their way while there is time, and fails
 * if one is lost. Prints the number of replies and the seconds that they took. */
#include "datagrams.h"
#include "endpoint.h"

#include <err.h>
#include <netinet/udp.h>

#include "server/base/clock.h"

static int open_socket(const char *port, int datagram_bytes)
{
    struct endpoint endpoint = endpoint_parse(port);
    struct timeval patience = {.tv_sec = 10};
    int segment_bytes = 2 * datagram_bytes <= DATAGRAM_MAX_BYTES ? datagram_bytes : 0;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);

    /* The kernel cuts each send into datagrams, so the client has less to do than the server. */
    if (fd < 0 || setsockopt(fd, SOL_UDP, UDP_SEGMENT, &segment_bytes, sizeof(int)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        connect(fd, &endpoint.any, endpoint.size) < 0)
        err(1, "connect to %s", port);
    return fd;
}

static void send_datagrams(int fd, size_t count, size_t bytes)
{
    static char zeros[DATAGRAM_MAX_BYTES];
    size_t most = sizeof zeros / bytes * bytes;

    for (size_t left = count * bytes; left > 0;) {
        ssize_t size = send(fd, zeros, left < most ? left : most, 0);
        if (size < 0)
            err(1, "send");
        left -= (size_t)size;
    }
}

static size_t receive_replies(int fd, size_t bytes)
{
    static struct datagrams batch;
    int count = datagrams_receive(&batch, fd);
    if (count < 0)
        err(1, "a datagram did not come back");
    for (int i = 0; i < count; i++) {
        if (batch.messages[i].msg_len != bytes)
            errx(1, "a datagram came back with %u bytes", batch.messages[i].msg_len);
    }
    return (size_t)count;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: PORT BYTES IN_FLIGHT SECONDS");
    size_t bytes = strtoul(argv[2], NULL, 10);
    size_t in_flight = strtoul(argv[3], NULL, 10);
    if (bytes == 0 || bytes > DATAGRAM_MAX_BYTES || in_flight > DATAGRAMS_MAX)
        errx(2, "at most %d datagrams, of 1 to %d bytes", DATAGRAMS_MAX, DATAGRAM_MAX_BYTES);
    int fd = open_socket(argv[1], (int)bytes);

    size_t replies = 0;
    uint64_t start_ns = clock_now_ns();
    uint64_t deadline_ns = start_ns + (uint64_t)(strtod(argv[4], NULL) * 1e9);
    send_datagrams(fd, in_flight, bytes);
    while (in_flight > 0) {
        size_t count = receive_replies(fd, bytes);
        replies += count;
        if (clock_now_ns() < deadline_ns)
            send_datagrams(fd, count, bytes);
        else
            in_flight -= count;
    }
    printf("%zu %f\n", replies, (double)(clock_now_ns() - start_ns) / 1e9);
    return 0;
}
