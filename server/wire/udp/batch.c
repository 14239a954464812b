#include "server/wire/udp/batch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

size_t udp_batch_size(size_t count, size_t bytes)
{
    size_t each = sizeof(struct mmsghdr) + sizeof(struct datagram) + sizeof(struct train);
    return sizeof(struct udp_batch) + count * each + bytes;
}

static void copy_datagrams(struct udp_batch *batch, const struct datagram *datagrams)
{
    batch->datagrams = (void *)(batch->replies + batch->count);
    batch->trains = (void *)(batch->datagrams + batch->count);

    char *next = (char *)(batch->trains + batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        batch->datagrams[i] = datagrams[i];
        batch->datagrams[i].payload.iov_base = next;
        next = mempcpy(next, datagrams[i].payload.iov_base, datagrams[i].payload.iov_len);
    }
}

struct udp_batch *udp_batch_new(struct service *service, const struct datagram *datagrams,
                                size_t count)
{
    size_t size = udp_batch_size(count, 0);

    for (size_t i = 0; i < count; i++)
        size += datagrams[i].payload.iov_len;
    if (!budget_take(&service->budget, 0, size))
        return NULL;

    struct udp_batch *batch = malloc(size);
    if (batch == NULL) {
        budget_give(&service->budget, size);
        return NULL;
    }
    *batch = (struct udp_batch){.service = service, .size = size, .count = count};
    copy_datagrams(batch, datagrams);
    return batch;
}

void udp_batch_free(struct udp_batch *batch)
{
    budget_give(&batch->service->budget, batch->size);
    free(batch);
}

/* For the datagrams that are not finished. */
static void build_replies(struct udp_batch *batch)
{
    size_t reply = 0;

    for (size_t i = batch->finished; i < batch->count; i += batch->trains[reply++].count)
        batch->replies[reply].msg_hdr = datagrams_reply(
            &batch->datagrams[i], batch->may_join ? batch->count - i : 1, &batch->trains[reply]);
    batch->reply_count = reply;
    batch->next_reply = 0;
}

void udp_batch_build_replies(struct item *item)
{
    build_replies(CONTAINER_OF(item, struct udp_batch, item));
}

static void count_sent(struct udp_batch *batch, size_t replies)
{
    struct stats_counters *counters = batch->service->counters;
    size_t bytes = 0;
    size_t count = 0;

    for (size_t i = 0; i < replies; i++) {
        const struct train *train = &batch->trains[batch->next_reply++];
        bytes += train->payloads.iov_len;
        count += train->count;
    }
    batch->finished += count;
    stats_add(&counters->bytes_out, bytes);
    stats_add(&counters->datagrams[STATS_DATAGRAM_ECHOED], count);
}

/* An error is about the first reply alone. A route with a small MTU refuses a train, and takes its
 * datagrams one by one. Otherwise the sender has no route, or a firewall forbids it. */
static void handle_failure(struct udp_batch *batch)
{
    if (batch->trains[batch->next_reply].count > 1) {
        batch->may_join = false;
        build_replies(batch);
        return;
    }
    report_limited(&batch->service->datagram_limit, TPOOL_LOG_WARN,
                   "sendmmsg: %m; a datagram gets no answer");
    stats_add(&batch->service->counters->datagrams[STATS_DATAGRAM_FAILED], 1);
    batch->finished++;
    batch->next_reply++;
}

bool udp_batch_send(struct udp_batch *batch, int fd)
{
    stats_mark_send(batch->service->gauges);
    while (batch->finished < batch->count) {
        unsigned left = (unsigned)(batch->reply_count - batch->next_reply);
        int sent = sendmmsg(fd, batch->replies + batch->next_reply, left, 0);

        if (sent > 0)
            count_sent(batch, (size_t)sent);
        else if (errno == EAGAIN)
            break;
        else if (errno != EINTR)
            handle_failure(batch);
    }
    stats_mark_send(batch->service->gauges);
    return batch->finished == batch->count;
}

/* ---- Where they land ---- */

/* A landing takes at most this part of the free budget, so it is small enough to be kept as a
 * spare, and its batch always fits. */
#define ROOM_DIVISOR 32

static size_t size_for(size_t slots)
{
    return sizeof(struct udp_landing) + slots * DATAGRAM_MAX_BYTES;
}

struct udp_landing *udp_landing_take(struct spares *spares, struct budget *budget)
{
    struct spare *spare = spares_take(spares);
    if (spare != NULL)
        return CONTAINER_OF(spare, struct udp_landing, spare);

    size_t slots = MIN(budget_room(budget) / ROOM_DIVISOR / DATAGRAM_MAX_BYTES, DATAGRAMS_MAX);
    if (slots == 0 || !budget_take(budget, 0, size_for(slots)))
        return NULL;

    struct udp_landing *landing = malloc(size_for(slots));
    if (landing == NULL) {
        budget_give(budget, size_for(slots));
        return NULL;
    }
    *landing = (struct udp_landing){.budget = budget, .slots = slots};
    return landing;
}

void udp_landing_destroy(struct spare *spare)
{
    struct udp_landing *landing = CONTAINER_OF(spare, struct udp_landing, spare);

    budget_give(landing->budget, size_for(landing->slots));
    free(landing);
}
