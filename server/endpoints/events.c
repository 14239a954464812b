/* /sse: server-sent events, evenly spaced, as go-httpbin sends them. */
#include <inttypes.h>
#include <time.h>

#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/endpoints/flow.h"
#include "server/endpoints/param.h"
#include "server/endpoints/routes.h"

#define MAX_EVENTS 1000000

struct events {
    uint64_t count;
    uint64_t duration_ns; /* from the first to the last */
    uint64_t sent;
    uint64_t started_ns;
};

/* From the start, so that the lateness of steps does not add up. */
static uint64_t next_due_ns(const struct events *events)
{
    if (events->sent == 0)
        return 0;
    return (uint64_t)((double)events->duration_ns * (double)events->sent /
                      (double)(events->count - 1));
}

static void step(tpoold_request_t *request, void *state)
{
    struct events *events = state;
    if (tpoold_cancelled(request))
        return;

    const struct buffer *body = reply_body(request);
    uint64_t elapsed_ns = clock_now_ns() - events->started_ns;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    while (events->sent < events->count && next_due_ns(events) <= elapsed_ns &&
           body->size < FLOW_STEP_BYTES && !body->failed)
        tpoold_printf(
            request, "event: ping\ndata: {\"id\":%" PRIu64 ",\"timestamp\":%" PRIu64 "}\n\n",
            events->sent++, (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / NS_PER_MS);
    if (events->sent == events->count)
        return;

    uint64_t due_ns = next_due_ns(events);
    tpoold_continue(request, step, events,
                    due_ns > elapsed_ns ? MAX(due_ns - elapsed_ns, NS_PER_MS) : 0);
}

static void first_step(tpoold_request_t *request, void *state)
{
    struct events *events = state;

    reply_set_type(request, "text/event-stream; charset=utf-8");
    tpoold_add_header(request, "Cache-Control", "no-cache");
    tpoold_add_header(request, "X-Accel-Buffering", "no"); /* or nginx holds the events back */
    events->started_ns = clock_now_ns();
    step(request, events);
}

void events_stream(tpoold_request_t *request)
{
    struct events wanted = {.count = 10, .duration_ns = 5 * NS_PER_S};
    uint64_t delay_ns = 0;

    if (!param_count(param_from_query(request, "count"), 1, MAX_EVENTS, &wanted.count) ||
        !param_duration(param_from_query(request, "duration"), &wanted.duration_ns) ||
        !param_duration(param_from_query(request, "delay"), &delay_ns) ||
        !param_check_wait(request, "delay plus duration", delay_ns + wanted.duration_ns))
        return;

    struct events *events = request_alloc(request, sizeof(*events));
    if (events == NULL)
        return;
    *events = wanted;
    if (delay_ns > 0)
        tpoold_continue(request, first_step, events, delay_ns);
    else
        first_step(request, events);
}
