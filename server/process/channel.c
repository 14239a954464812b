#include "server/process/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/config/change.h"

/* More than calls to the admin pages can add up to, even if each worker takes one at once. */
#define MAX_CHANGE_BYTES ((off_t)EDITS_MAX_BYTES * (CONFIG_MAX_WORKERS + 2))

struct descriptor_room {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
};

int channel_open(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

static bool send_parts(int channel, enum message_kind kind, const char *text, struct msghdr header)
{
    struct iovec parts[] = {{&kind, sizeof(kind)}, {(char *)text, strlen(text)}};

    header.msg_iov = parts;
    header.msg_iovlen = ARRAY_SIZE(parts);
    return sendmsg(channel, &header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

void channel_send(int channel, enum message_kind kind, const char *text)
{
    send_parts(channel, kind, text, (struct msghdr){0});
}

void channel_send_number(int channel, enum message_kind kind, uint64_t number)
{
    char text[sizeof("18446744073709551615")];

    (void)snprintf(text, sizeof(text), "%" PRIu64, number);
    channel_send(channel, kind, text);
}

uint64_t channel_read_number(const struct message *message)
{
    return strtoull(message->text, NULL, 10);
}

static bool send_descriptor(int channel, enum message_kind kind, int fd)
{
    struct descriptor_room room = {0};
    struct msghdr header = {.msg_control = &room, .msg_controllen = sizeof(room)};
    struct cmsghdr *control = (struct cmsghdr *)(void *)&room;

    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    control->cmsg_len = CMSG_LEN(sizeof(fd));
    memcpy(CMSG_DATA(control), &fd, sizeof(fd));
    return send_parts(channel, kind, "", header);
}

void channel_send_descriptor(int channel, enum message_kind kind, int fd)
{
    send_descriptor(channel, kind, fd);
}

int channel_send_change(int channel, enum message_kind kind, const struct change *change,
                        struct error *error)
{
    struct buffer bytes = {0};
    int fd = memfd_create("change", MFD_CLOEXEC);
    int result = 0;

    change_encode(change, &bytes);
    if (fd < 0 || bytes.failed || write(fd, bytes.data, bytes.size) != (ssize_t)bytes.size ||
        !send_descriptor(channel, kind, fd))
        result = error_set(error, "cannot pass on a change: %m");
    if (fd >= 0)
        close(fd);
    buffer_free(&bytes);
    return result;
}

int channel_read_change(const struct message *message, struct change *change, struct error *error)
{
    struct buffer bytes = {0};
    off_t size = lseek(message->fd, 0, SEEK_END);
    int result = 0;

    if (message->fd < 0)
        error_set(error, "out of descriptors");
    else if (size <= 0 || size > MAX_CHANGE_BYTES)
        error_set(error, "its size is wrong");
    else if (!buffer_grow_to(&bytes, (size_t)size) ||
             pread(message->fd, bytes.data, (size_t)size, 0) != size)
        error_set(error, "%m");
    else
        bytes.size = (size_t)size;
    if (bytes.size == 0 || change_decode(change, buffer_span(&bytes), error) != 0)
        result = error_set(error, "cannot read a change: %s", error->text);
    buffer_free(&bytes);
    return result;
}

enum message_kind channel_receive(int channel, struct message *message, bool wait)
{
    struct descriptor_room room;
    struct iovec parts[] = {{&message->kind, sizeof(message->kind)},
                            {message->text, sizeof(message->text) - 1}};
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
