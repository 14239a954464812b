/* The plain transport. */
#include "server/net/transport.h"

static bool holds_no_input(const struct socket *socket)
{
    (void)socket;
    return false;
}

static int holds_no_output(struct socket *socket)
{
    (void)socket;
    return 0;
}

static void release_nothing(struct socket *socket)
{
    (void)socket;
}

const struct transport plain_transport = {
    .read = socket_read,
    .has_input = holds_no_input,
    .write = socket_write,
    .write_file = socket_write_file,
    .flush = holds_no_output,
    .finish = holds_no_output,
    .release = release_nothing,
};
