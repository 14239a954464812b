#include "server/admin/admin.h"

#include "proto/media_type.h"
#include "server/admin/format.h"
#include "server/admin/pages.h"
#include "server/config/config.h"
#include "server/handler/builtin.h"

/* The page may run its own code and ask its own server, and nothing else. */
#define PAGE_POLICY                                                                              \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; " \
    "connect-src 'self'; base-uri 'none'"

/* No other page may load them as a script either. */
#define GUARDED (ROUTE_ON_LOOP | TPOOLD_SANDBOX)

#define MAX_PATCH_BYTES (UINT64_C(1) << 20)

static void serve_page(tpoold_request_t *request)
{
    format_begin_reply(request, MEDIA_TYPE_HTML);
    tpoold_add_header(request, "Content-Security-Policy", PAGE_POLICY);
    if (request_config(request)->control || request_config(request)->record > 0)
        tpoold_add_header(request, "X-Frame-Options", "DENY");
    reply_borrow(request, (struct span){(const char *)admin_page, admin_page_size});
}

const tpoold_route_t admin_routes[] = {
    {"GET", "/", serve_page, ROUTE_ON_LOOP, "the live status page"},
    {"GET", "/metrics", metrics_serve, ROUTE_ON_LOOP, "the counters, for Prometheus"},
    {"GET", "/stats", stats_serve, ROUTE_ON_LOOP, "the counters and the workers, as JSON"},
    {"GET", "/history", history_serve, GUARDED, "the last ten minutes, and their events"},
    {"GET", "/requests", requests_serve, GUARDED, "the last requests, under --record"},
    {"DELETE", "/requests", requests_forget, GUARDED, "forgets them"},
    {"GET", "/control", control_serve, GUARDED, "the live settings, under --control"},
    {"PATCH", "/control", control_patch, GUARDED, "changes some", .max_body = MAX_PATCH_BYTES},
    {"DELETE", "/control", control_reset, GUARDED, "undoes every change"},
    TPOOLD_ROUTES_END,
};
