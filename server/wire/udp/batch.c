#include "server/wire/udp/batch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

size_t batch_size(size_t count, size_t bytes)
{
    size_t each = sizeof(struct mmsghdr) + sizeof(struct datagram) + sizeof(struct datagram_source);
    return sizeof(struct batch) + count * each + bytes;
}

static void copy_datagrams(struct batch *batch, const struct datagram *datagrams)
{
    batch->datagrams = (void *)(batch->replies + batch->count);
    batch->sources = (void *)(batch->datagrams + batch->count);

    char *next = (char *)(batch->sources + batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        batch->datagrams[i] = datagrams[i];
        batch->datagrams[i].payload.iov_base = next;
        next = mempcpy(next, datagrams[i].payload.iov_base, datagrams[i].payload.iov_len);
    }
}

struct batch *batch_new(struct service *service, const struct datagram *datagrams, size_t count)
{
    size_t size = batch_size(count, 0);

    for (size_t i = 0; i < count; i++)
        size += datagrams[i].payload.iov_len;
    if (!budget_take(&service->budget, 0, size))
        return NULL;

    struct batch *batch = malloc(size);
    if (batch == NULL) {
        budget_give(&service->budget, size);
        return NULL;
    }
    *batch = (struct batch){.service = service, .size = size, .count = count};
    copy_datagrams(batch, datagrams);
    return batch;
}

void batch_free(struct batch *batch)
{
    budget_give(&batch->service->budget, batch->size);
    free(batch);
}

void batch_build_replies(struct item *item)
{
    struct batch *batch = CONTAINER_OF(item, struct batch, item);

    for (size_t i = 0; i < batch->count; i++)
        batch->replies[i].msg_hdr = datagram_reply(&batch->datagrams[i], &batch->sources[i]);
}

static void count_sent(struct batch *batch, size_t count)
{
    struct stats_counters *counters = batch->service->counters;
    size_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += batch->replies[batch->finished++].msg_len;
    stats_add(&counters->bytes_out, bytes);
    stats_add(&counters->datagrams[STATS_DATAGRAM_ECHOED], count);
}

/* An error is about the first reply alone: its sender has no route, or a firewall forbids it. */
static void skip_failed(struct batch *batch)
{
    static struct report_limit limit;

    report_limited(&limit, TPOOL_LOG_WARN, "sendmmsg: %m; a datagram gets no answer");
    stats_add(&batch->service->counters->datagrams[STATS_DATAGRAM_FAILED], 1);
    batch->finished++;
}

bool batch_send(struct batch *batch, int fd)
{
    stats_mark_send(batch->service->gauges);
    while (batch->finished < batch->count) {
        unsigned left = (unsigned)(batch->count - batch->finished);
        int sent = sendmmsg(fd, batch->replies + batch->finished, left, 0);

        if (sent > 0)
            count_sent(batch, (size_t)sent);
        else if (errno == EAGAIN)
            break;
        else if (errno != EINTR)
            skip_failed(batch);
    }
    stats_mark_send(batch->service->gauges);
    return batch->finished == batch->count;
}
