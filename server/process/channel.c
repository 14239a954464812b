#include "server/process/channel.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>

struct descriptor_room {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
};

int channel_open(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

static void send_parts(int channel, enum message_kind kind, const char *text, struct msghdr header)
{
    struct iovec parts[] = {{&kind, sizeof(kind)}, {(char *)text, strlen(text)}};

    header.msg_iov = parts;
    header.msg_iovlen = ARRAY_SIZE(parts);
    (void)sendmsg(channel, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void channel_send(int channel, enum message_kind kind, const char *text)
{
    send_parts(channel, kind, text, (struct msghdr){0});
}

void channel_send_descriptor(int channel, enum message_kind kind, int fd)
{
    struct descriptor_room room = {0};
    struct msghdr header = {.msg_control = &room, .msg_controllen = sizeof(room)};
    struct cmsghdr *control = (struct cmsghdr *)(void *)&room;

    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    control->cmsg_len = CMSG_LEN(sizeof(fd));
    memcpy(CMSG_DATA(control), &fd, sizeof(fd));
    send_parts(channel, kind, "", header);
}

enum message_kind channel_receive(int channel, struct message *message, bool wait)
{
    struct descriptor_room room;
    struct iovec parts[] = {{&message->kind, sizeof(message->kind)},
                            {message->cause.text, sizeof(message->cause.text) - 1}};
    struct msghdr header = {.msg_iov = parts,
                            .msg_iovlen = ARRAY_SIZE(parts),
                            .msg_control = &room,
                            .msg_controllen = sizeof(room)};
    ssize_t size;

    *message = (struct message){.fd = -1};
    /* A process that exits with messages unread causes one reset, ahead of what it had sent. */
    do
        size = recvmsg(channel, &header, MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT));
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));

    if (size <= 0)
        message->kind = size < 0 && errno == EAGAIN ? MESSAGE_NONE : MESSAGE_CLOSED;
    else if (CMSG_FIRSTHDR(&header) != NULL)
        memcpy(&message->fd, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof(message->fd));
    return message->kind;
}
