/* /sse: server-sent events, evenly spaced, as go-httpbin sends them. */
#include <inttypes.h>

#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/flow.h"
#include "server/endpoints/shared/param.h"
#include "server/handler/dry_run.h"

#define MAX_EVENTS 1000000

struct events {
    uint64_t count;
    uint64_t duration_ns; /* from the first to the last */
    uint64_t sent;
    uint64_t started_ns; /* when the first is due */
};

/* From the start, so that the lateness of steps does not add up. */
static uint64_t next_due_ns(const struct events *events)
{
    if (events->sent == 0)
        return 0;
    return (uint64_t)((double)events->duration_ns * (double)events->sent /
                      (double)(events->count - 1));
}

/* Nothing notifies the topic, but a drain ends the wait. */
static void wait_for(tpoold_request_t *request, tpoold_step_t *next, void *state, uint64_t delay_ns)
{
    tpoold_wait(request, "/sse", next, state, MAX(delay_ns, NS_PER_MS));
}

static bool is_draining(const tpoold_request_t *request)
{
    return modules_are_draining(request_modules(request));
}

static void step(tpoold_request_t *request, void *state)
{
    struct events *events = state;
    if (tpoold_cancelled(request))
        return;

    const struct buffer *body = reply_body(request);
    uint64_t elapsed_ns = clock_now_ns() - events->started_ns;
    uint64_t timestamp_ms = clock_read_ns(CLOCK_REALTIME) / NS_PER_MS;

    while (events->sent < events->count && next_due_ns(events) <= elapsed_ns &&
           body->size < FLOW_PIECE_BYTES && !body->failed)
        tpoold_printf(request,
                      "event: ping\ndata: {\"id\":%" PRIu64 ",\"timestamp\":%" PRIu64 "}\n\n",
                      events->sent++, timestamp_ms);
    if (events->sent == events->count)
        return;

    uint64_t due_ns = next_due_ns(events);
    if (due_ns <= elapsed_ns)
        tpoold_continue(request, step, events, 0);
    else if (!is_draining(request))
        wait_for(request, step, events, due_ns - elapsed_ns);
}

static void first_step(tpoold_request_t *request, void *state)
{
    struct events *events = state;
    uint64_t now_ns = clock_now_ns();
    bool is_early = now_ns < events->started_ns;

    if (is_early && !is_draining(request)) {
        wait_for(request, first_step, events, events->started_ns - now_ns);
        return;
    }
    tpoold_set_header(request, "Content-Type", "text/event-stream; charset=utf-8");
    tpoold_add_header(request, "Cache-Control", "no-cache");
    tpoold_add_header(request, "X-Accel-Buffering", "no"); /* or nginx holds the events back */
    tpoold_set_status(request, 200);
    if (!is_early)
        step(request, events);
}

void events_stream(tpoold_request_t *request)
{
    struct events wanted = {.count = 10, .duration_ns = 5 * NS_PER_S};
    uint64_t delay_ns = 0;

    if (!param_count(param_from_query(request, "count"), 1, MAX_EVENTS, &wanted.count) ||
        !param_delay_and_duration(request, &delay_ns, &wanted.duration_ns))
        return;
    if (dry_run_of(request) != NULL) { /* which has no worker to ask about a drain */
        tpoold_set_status(request, 200);
        return;
    }

    struct events *events = request_alloc(request, sizeof(*events));
    if (events == NULL)
        return;
    *events = wanted;
    events->started_ns = clock_now_ns() + delay_ns;
    first_step(request, events);
}
