#include "server/endpoints/shared/flow.h"

#include "proto/media_type.h"
#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/endpoints/shared/chosen.h"

/* Pieces that are due closer together than this share a step. */
#define MIN_PAUSE_NS NS_PER_MS

struct progress {
    struct flow flow;
    uint64_t pieces;
    uint64_t pieces_sent;
    uint64_t started_ns;
};

/* The schedule counts from the start, so that the lateness of steps does not add up. */
static uint64_t due_at_ns(const struct progress *progress, uint64_t piece)
{
    uint64_t last = progress->pieces - 1;

    if (piece == last)
        return progress->flow.duration_ns;
    return (uint64_t)((double)progress->flow.duration_ns * (double)piece / (double)last);
}

static uint64_t pieces_to_send(const struct progress *progress, size_t step_bytes,
                               uint64_t elapsed_ns)
{
    uint64_t left = progress->pieces - progress->pieces_sent;
    uint64_t most = progress->flow.chunked ? 1 : step_bytes / progress->flow.piece_size;
    uint64_t count = 0;

    most = MIN(left, MAX(most, 1));
    if (elapsed_ns >= progress->flow.duration_ns)
        return most;
    while (count < most && due_at_ns(progress, progress->pieces_sent + count) <= elapsed_ns)
        count++;
    return count;
}

static void send_pieces(tpoold_request_t *request, struct progress *progress, uint64_t count)
{
    const struct flow *flow = &progress->flow;
    uint64_t sent = progress->pieces_sent * flow->piece_size;
    size_t size = (size_t)MIN(count * flow->piece_size, flow->size - sent);
    struct buffer *body = reply_body(request);
    char *room = buffer_reserve(body, size);

    if (room == NULL)
        return;
    if (flow->fill != NULL)
        flow->fill(room, size, flow->seed, flow->offset + sent);
    else
        memcpy(room, flow->bytes + flow->offset + sent, size);
    body->size += size;
    progress->pieces_sent += count;
}

static uint64_t pause_ns(const struct progress *progress, uint64_t elapsed_ns)
{
    uint64_t due_ns = due_at_ns(progress, progress->pieces_sent);
    return due_ns > elapsed_ns ? MAX(due_ns - elapsed_ns, MIN_PAUSE_NS) : 0;
}

static void step(tpoold_request_t *request, void *state)
{
    struct progress *progress = state;
    if (progress->pieces_sent == progress->pieces || tpoold_cancelled(request))
        return;

    uint64_t elapsed_ns = clock_now_ns() - progress->started_ns;
    send_pieces(request, progress, pieces_to_send(progress, reply_step_bytes(request), elapsed_ns));
    if (progress->pieces_sent < progress->pieces)
        tpoold_continue(request, step, progress, pause_ns(progress, elapsed_ns));
    else if (progress->flow.chunked) /* a reply made in one step would get a length */
        tpoold_continue(request, step, progress, 0);
}

static void first_step(tpoold_request_t *request, void *state)
{
    struct progress *progress = state;

    if (progress->flow.status != 0)
        chosen_status_set(request, progress->flow.status);
    reply_set_type(request, MEDIA_TYPE_BINARY);
    if (!progress->flow.chunked)
        tpoold_set_length(request, progress->flow.size);
    progress->started_ns = clock_now_ns();
    step(request, progress);
}

void flow_start(tpoold_request_t *request, const struct flow *flow)
{
    struct progress *progress = request_alloc(request, sizeof(*progress));
    if (progress == NULL)
        return;

    *progress = (struct progress){.flow = *flow, .pieces = howmany(flow->size, flow->piece_size)};
    if (flow->delay_ns > 0)
        tpoold_continue(request, first_step, progress, flow->delay_ns);
    else
        first_step(request, progress);
}
