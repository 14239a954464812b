/* The health checks. */
#include "proto/media_type.h"
#include "server/admin/admin.h"
#include "server/admin/pages.h"
#include "server/base/clock.h"
#include "server/handler/builtin.h"
#include "server/stats/stats.h"

/* How often a watch of health looks for a change. */
#define WATCH_LOOK_NS (100 * NS_PER_MS)

/* Neither overload nor a reload is a cause: every instance of a fleet can meet those at once, and
 * a balancer would then drop them all. */
const char *probes_unready_cause(const tpoold_request_t *request)
{
    const struct stats_slot *slot = stats_own_slot(request_stats(request));
    if (stats_get(&slot->gauges.stopping))
        return "draining";
    if (stats_get(&slot->gauges.unready))
        return "set to not ready";
    return modules_are_ready(request_modules(request)) ? NULL : "a module is not ready";
}

static void serve_health(tpoold_request_t *request)
{
    format_begin_reply(request, MEDIA_TYPE_TEXT);
    tpoold_print(request, "ok\n");
}

static void serve_readiness(tpoold_request_t *request)
{
    const char *cause = probes_unready_cause(request);
    format_begin_reply(request, MEDIA_TYPE_TEXT);
    tpoold_set_status(request, cause == NULL ? 200 : 503);
    tpoold_printf(request, "%s\n", cause == NULL ? "ready" : cause);
}

/* For any service: a message whose field 1 is SERVING or NOT_SERVING. */
static const struct span grpc_statuses[] = {
    [false] = SPAN_INIT("\0\0\0\0\2\10\2"),
    [true] = SPAN_INIT("\0\0\0\0\2\10\1"),
};

static bool takes_call(tpoold_request_t *request)
{
    if (grpc_is_call(request_head(request)))
        return true;
    tpoold_error(request, 415, "this is for gRPC; over plain HTTP, ask /readyz");
    return false;
}

static void serve_grpc_health(tpoold_request_t *request)
{
    if (!takes_call(request))
        return;
    reply_borrow(request, grpc_statuses[probes_unready_cause(request) == NULL]);
    grpc_finish(request, GRPC_OK, NULL);
}

/* `state` is the status that was last sent. A worker that leaves ends the call, and the client then
 * watches another. */
static void watch_health(tpoold_request_t *request, void *state)
{
    const struct span *status = &grpc_statuses[probes_unready_cause(request) == NULL];

    if (tpoold_cancelled(request))
        return;
    if (status != state)
        reply_borrow(request, *status);
    if (modules_are_draining(request_modules(request)))
        grpc_finish(request, GRPC_UNAVAILABLE, "this worker is leaving");
    else
        tpoold_continue(request, watch_health, (void *)status, WATCH_LOOK_NS);
}

static void serve_grpc_watch(tpoold_request_t *request)
{
    if (!takes_call(request))
        return;
    grpc_begin(request);
    watch_health(request, NULL);
}

/* Any method, as balancers differ: HAProxy's default is OPTIONS. */
const tpoold_route_t probes_routes[] = {
    {NULL, "/healthz", serve_health, ROUTE_ON_LOOP, "200 while the event loop is alive"},
    {NULL, "/readyz", serve_readiness, ROUTE_ON_LOOP, "200 until the server begins to stop"},
    {"POST", "/grpc.health.v1.Health/Check", serve_grpc_health, ROUTE_ON_LOOP, "/readyz, for gRPC"},
    {"POST", "/grpc.health.v1.Health/Watch", serve_grpc_watch, ROUTE_ON_LOOP,
     "the same, at each change"},
    TPOOLD_ROUTES_END,
};
