#include "server/admin/admin.h"

#include "proto/media_type.h"
#include "server/admin/pages.h"
#include "server/admin/wiremock.h"
#include "server/base/clock.h"
#include "server/config/config.h"
#include "server/handler/builtin.h"
#include "server/stats/snapshot.h"

/* The page may run its own code and ask its own server, and nothing else. */
#define PAGE_POLICY                                                                              \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; " \
    "connect-src 'self'; base-uri 'none'"

/* No other page may load them as a script either. */
#define SANDBOXED (ROUTE_ON_LOOP | TPOOLD_SANDBOX)

#define MAX_PATCH_BYTES (UINT64_C(1) << 20)

#define WIREMOCK(method, path, name, summary)                          \
    {                                                                  \
        method, "/__admin/" path, wiremock_##name, SANDBOXED, summary, \
            .max_body = EDITS_MAX_BYTES / 4                            \
    }

/* How long a page of counters waits for workers that are between a write and its count, and how
 * often it looks. That is where a worker tends to lose the CPU, to the client that it has woken. */
#define COUNT_WAIT_NS (250 * NS_PER_MS)
#define COUNT_LOOK_NS (100 * NS_PER_US)

struct counters_page {
    void (*write)(tpoold_request_t *request);
    struct snapshot_wait wait;
    uint64_t deadline_ns;
};

static void await_counts(tpoold_request_t *request, void *state)
{
    struct counters_page *page = state;

    if (tpoold_cancelled(request))
        return;
    if (snapshot_is_current(&page->wait, request_stats(request)) ||
        clock_now_ns() >= page->deadline_ns)
        page->write(request);
    else
        tpoold_continue(request, await_counts, page, COUNT_LOOK_NS);
}

/* A client that has its reply must find it counted. */
static void serve_counters(tpoold_request_t *request, void (*write)(tpoold_request_t *))
{
    struct counters_page *page = tpoold_alloc(request, sizeof(*page));

    if (page == NULL)
        return;
    *page = (struct counters_page){write, .deadline_ns = clock_now_ns() + COUNT_WAIT_NS};
    await_counts(request, page);
}

static void serve_metrics(tpoold_request_t *request)
{
    serve_counters(request, metrics_write);
}

static void serve_stats(tpoold_request_t *request)
{
    serve_counters(request, stats_write);
}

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
    {"GET", "/metrics", serve_metrics, ROUTE_ON_LOOP, "the counters, for Prometheus"},
    {"GET", "/stats", serve_stats, ROUTE_ON_LOOP, "the counters and the workers, as JSON"},
    {"GET", "/history", history_serve, SANDBOXED, "the last ten minutes, and their events"},
    {"GET", "/requests", requests_serve, SANDBOXED, "the last requests, under --record"},
    {"DELETE", "/requests", requests_forget, SANDBOXED, "forgets them"},
    {"GET", "/stubs", stubs_serve, SANDBOXED, "the stubs, with their hits"},
    {"GET", "/control", control_serve, SANDBOXED, "the live settings, under --control"},
    {"PATCH", "/control", control_patch, SANDBOXED, "changes some", .max_body = MAX_PATCH_BYTES},
    {"DELETE", "/control", control_reset, SANDBOXED, "undoes every change"},
    WIREMOCK("GET", "health", health, "200, for clients of WireMock"),
    WIREMOCK("GET", "mappings", list_mappings, "the stubs"),
    WIREMOCK("POST", "mappings", add_mapping, "adds one, under --control"),
    WIREMOCK("DELETE", "mappings", remove_mappings, "removes them all"),
    WIREMOCK("GET", "mappings/{id}", get_mapping, "one stub"),
    WIREMOCK("PUT", "mappings/{id}", replace_mapping, "replaces it"),
    WIREMOCK("DELETE", "mappings/{id}", remove_mapping, "removes it"),
    WIREMOCK("POST", "mappings/import", import_mappings, "adds or replaces many"),
    WIREMOCK("POST", "mappings/find-by-metadata", find_by_metadata, "lists some"),
    WIREMOCK("POST", "mappings/remove-by-metadata", remove_by_metadata, "removes some"),
    WIREMOCK("POST", "mappings/reset", reset, "goes back to the folder's stubs"),
    WIREMOCK("POST", "reset", reset, "the same"),
    WIREMOCK("GET", "scenarios", list_scenarios, "the scenarios"),
    WIREMOCK("POST", "scenarios/reset", reset_scenarios, "starts them again"),
    WIREMOCK("PUT", "scenarios/{name}/state", set_scenario, "moves one"),
    WIREMOCK("GET", "requests", list_requests, "the record, as WireMock's journal"),
    WIREMOCK("DELETE", "requests", forget_requests, "forgets it"),
    WIREMOCK("POST", "requests/reset", forget_requests, "the same"),
    WIREMOCK("GET", "requests/{id}", get_request, "one request"),
    WIREMOCK("GET", "requests/unmatched", list_unmatched, "those that nothing took"),
    WIREMOCK("POST", "requests/count", count_requests, "counts those that match"),
    WIREMOCK("POST", "requests/find", find_requests, "lists them"),
    TPOOLD_ROUTES_END,
};
