/* The least that a UDP echo can do: one recvmmsg and one sendmmsg for each batch. */
#include "datagrams.h"
#include "endpoint.h"

#include <err.h>

int main(int argc, char **argv)
{
    static struct datagrams batch;
    if (argc != 2)
        errx(2, "usage: PORT");
    struct endpoint endpoint = endpoint_parse(argv[1]);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (fd < 0 || bind(fd, &endpoint.any, endpoint.size) < 0)
        err(1, "bind to %s", argv[1]);

    for (;;) {
        int count = datagrams_receive(&batch, fd);
        for (int i = 0; i < count; i++)
            batch.parts[i].iov_len = batch.messages[i].msg_len;
        if (count < 0 || sendmmsg(fd, batch.messages, (unsigned)count, 0) != count)
            err(1, "echo");
    }
}
