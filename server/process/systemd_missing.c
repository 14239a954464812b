/* For a build without libsystemd. */
#include "server/process/instance.h"

int systemd_take_sockets(struct listeners *listeners, struct error *error)
{
    (void)listeners;
    (void)error;
    return 0;
}

void systemd_notify(const char *state)
{
    (void)state;
}
