/* Readiness notices and socket activation. */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <systemd/sd-daemon.h>

#include "server/process/instance.h"

static enum listener_kind kind_named(const char *name, enum listener_kind otherwise)
{
    for (enum listener_kind kind = 0; kind < LISTENER_KINDS; kind++)
        if (strcasecmp(name, listener_kind_name(kind)) == 0)
            return kind;
    return otherwise;
}

static int take_socket(struct listeners *listeners, int fd, const char *name, struct error *error)
{
    bool is_udp = sd_is_socket_inet(fd, AF_UNSPEC, SOCK_DGRAM, -1, 0) > 0;
    enum listener_kind kind = kind_named(name, is_udp ? LISTENER_UDP_ECHO : LISTENER_HTTP);

    /* A unit gives all its sockets one name. */
    if (is_udp && kind == LISTENER_ECHO)
        kind = LISTENER_UDP_ECHO;
    if (kind == LISTENER_UDP_ECHO && !is_udp)
        return error_set(error, "socket '%s' from systemd needs ListenDatagram= with a port", name);
    if (kind != LISTENER_UDP_ECHO && sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, true) <= 0)
        return error_set(error, "socket '%s' from systemd needs ListenStream= and Accept=no", name);
    return listeners_adopt(listeners, fd, kind, error);
}

int systemd_take_sockets(struct listeners *listeners, struct error *error)
{
    char **names = NULL;
    int count = sd_listen_fds_with_names(true, &names);
    if (count < 0) {
        errno = -count;
        return error_set(error, "cannot take the sockets from systemd: %m");
    }

    int result = 0;
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = take_socket(listeners, SD_LISTEN_FDS_START + i, names[i], error);
        free(names[i]);
    }
    free(names);
    return result;
}

void systemd_notify(const char *state)
{
    (void)sd_notify(false, state);
}
