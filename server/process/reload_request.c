#include "server/process/reload_request.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "server/process/channel.h"

/* An autobound socket's name is a NUL and five hexadecimal digits: see unix(7). */
#define NAME_DIGITS 5
#define NAME_SIZE (offsetof(struct sockaddr_un, sun_path) + 1 + NAME_DIGITS)

/* A HUP is lost if another is still pending, so one that brings no connection is sent again. */
#define ATTEMPTS 5
#define ATTEMPT_MS 1000

static int listen_anywhere(int listener, union sigval *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof(address);

    if (bind(listener, (struct sockaddr *)&address, sizeof(address.sun_family)) != 0 ||
        listen(listener, ATTEMPTS) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        return -1;
    name->sival_int = (int)strtol(address.sun_path + 1, NULL, 16);
    return 0;
}

/* Any process can connect to such a name. */
static int accept_from(int listener, pid_t master)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, ATTEMPT_MS) <= 0)
        return -1;
    int channel = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (channel < 0 ||
        (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == master))
        return channel;
    close(channel);
    return -1;
}

static int call(int listener, pid_t master, struct error *error)
{
    union sigval name = {.sival_ptr = NULL};

    if (listen_anywhere(listener, &name) != 0)
        return error_set(error, "cannot listen for the answer: %m");
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (sigqueue(master, SIGHUP, name) != 0)
            return error_set(error, "cannot signal process %d: %m", (int)master);
        int channel = accept_from(listener, master);
        if (channel >= 0)
            return channel;
    }
    return error_set(error, "process %d does not answer; is it tpoold's master?", (int)master);
}

int reload_request_send(pid_t master, struct error *error)
{
    struct message answer;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return error_set(error, "cannot listen for the answer: %m");

    int channel = call(listener, master, error);
    close(listener);
    if (channel < 0)
        return -1;

    channel_receive(channel, &answer, true);
    close(channel);
    if (answer.kind == MESSAGE_READY)
        return 0;
    return error_set(error, "reload failed: %s",
                     answer.kind == MESSAGE_FAILED ? answer.text : "the master has ended");
}

static int call_back(unsigned name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    (void)snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%0*x", NAME_DIGITS, name);
    if (channel < 0 || connect(channel, (struct sockaddr *)&address, NAME_SIZE) == 0)
        return channel;
    close(channel);
    return -1;
}

void reload_requests_add(struct reload_requests *requests, const struct signalfd_siginfo *hup)
{
    int channel = hup->ssi_code == SI_QUEUE ? call_back((unsigned)hup->ssi_int) : -1;

    if (channel < 0)
        return;
    if (requests->count < RELOAD_MAX_REQUESTS) {
        requests->channels[requests->count++] = channel;
        return;
    }
    channel_send(channel, MESSAGE_FAILED, "too many commands wait for the next reload already");
    close(channel);
}

void reload_requests_answer(struct reload_requests *requests, const char *failure)
{
    for (size_t i = 0; i < requests->count; i++)
        channel_send(requests->channels[i], failure != NULL ? MESSAGE_FAILED : MESSAGE_READY,
                     failure != NULL ? failure : "");
    reload_requests_close(requests);
}

void reload_requests_close(struct reload_requests *requests)
{
    while (requests->count > 0)
        close(requests->channels[--requests->count]);
}
