#include "server/admin/admin.h"

#include "proto/media_type.h"
#include "server/admin/pages.h"
#include "server/config/config.h"
#include "server/exchange/builtin.h"
#include "server/exchange/grpc.h"
#include "server/exchange/site.h"
#include "server/stats/stats.h"

/* The page may run its own code and ask its own server, and nothing else. */
#define PAGE_POLICY                                                                              \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; " \
    "connect-src 'self'; base-uri 'none'"

/* No other page may load them as a script either. */
#define GUARDED (ROUTE_ON_LOOP | TPOOLD_SANDBOX)

#define MAX_PATCH_BYTES (UINT64_C(1) << 20)

/* Neither overload nor a reload is a cause: every instance of a fleet can meet those at once, and
 * a balancer would then drop them all. */
const char *admin_unready_cause(const tpoold_request_t *request)
{
    const struct stats_slot *slot = stats_own_slot(request_stats(request));
    if (stats_get(&slot->gauges.stopping))
        return "draining";
    if (!request_config(request)->ready)
        return "set to not ready";
    return site_is_ready(request_site(request)) ? NULL : "a module is not ready";
}

void admin_begin_reply(tpoold_request_t *request, const char *type)
{
    tpoold_set_header(request, "Content-Type", type);
    tpoold_add_header(request, "Cache-Control", "no-store");
}

static void serve_health(tpoold_request_t *request)
{
    admin_begin_reply(request, MEDIA_TYPE_TEXT);
    tpoold_print(request, "ok\n");
}

static void serve_readiness(tpoold_request_t *request)
{
    const char *cause = admin_unready_cause(request);
    admin_begin_reply(request, MEDIA_TYPE_TEXT);
    tpoold_set_status(request, cause == NULL ? 200 : 503);
    tpoold_printf(request, "%s\n", cause == NULL ? "ready" : cause);
}

/* The reply is one message, whose field 1 is SERVING or NOT_SERVING, for any service. */
static void serve_grpc_health(tpoold_request_t *request)
{
    bool is_ready = admin_unready_cause(request) == NULL;

    if (!grpc_is_call(request_head(request))) {
        tpoold_error(request, 415, "this is for gRPC; over plain HTTP, ask /readyz");
        return;
    }
    reply_borrow(request, is_ready ? SPAN("\0\0\0\0\2\10\1") : SPAN("\0\0\0\0\2\10\2"));
    grpc_finish(request, GRPC_OK, NULL);
}

static void serve_page(tpoold_request_t *request)
{
    admin_begin_reply(request, MEDIA_TYPE_HTML);
    tpoold_add_header(request, "Content-Security-Policy", PAGE_POLICY);
    if (request_config(request)->control || request_config(request)->record > 0)
        tpoold_add_header(request, "X-Frame-Options", "DENY");
    reply_borrow(request, (struct span){(const char *)admin_page, admin_page_size});
}

/* Any method, as balancers differ: HAProxy's default is OPTIONS. */
const tpoold_route_t probe_routes[] = {
    {NULL, "/healthz", serve_health, ROUTE_ON_LOOP, "200 while the event loop is alive"},
    {NULL, "/readyz", serve_readiness, ROUTE_ON_LOOP, "200 until the server begins to stop"},
    {"POST", "/grpc.health.v1.Health/Check", serve_grpc_health, ROUTE_ON_LOOP, "/readyz, for gRPC"},
    TPOOLD_ROUTES_END,
};

const tpoold_route_t admin_routes[] = {
    {"GET", "/", serve_page, ROUTE_ON_LOOP, "the live status page"},
    {"GET", "/metrics", metrics_serve, ROUTE_ON_LOOP, "the counters, for Prometheus"},
    {"GET", "/stats", status_serve, ROUTE_ON_LOOP, "the counters and the workers, as JSON"},
    {"GET", "/history", history_serve, GUARDED, "the last ten minutes, and their events"},
    {"GET", "/requests", requests_serve, GUARDED, "the last requests, under --record"},
    {"DELETE", "/requests", requests_forget, GUARDED, "forgets them"},
    {"GET", "/control", control_serve, GUARDED, "the live settings, under --control"},
    {"PATCH", "/control", control_patch, GUARDED, "changes some", .max_body = MAX_PATCH_BYTES},
    {"DELETE", "/control", control_reset, GUARDED, "undoes every change"},
    TPOOLD_ROUTES_END,
};
