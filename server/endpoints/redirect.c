/* Endpoints that redirect. */
#include <inttypes.h>
#include <stdio.h>

#include "server/endpoints/headers.h"
#include "server/endpoints/location.h"
#include "server/endpoints/routes.h"

#define MAX_HOPS 1000

static void send_hop(tpoold_request_t *request, bool absolute)
{
    uint64_t hops = 0;
    char path[48] = "/get";

    if (!param_count(param_from_path(request, "n"), 1, MAX_HOPS, &hops))
        return;
    if (hops > 1)
        snprintf(path, sizeof(path), "/%s-redirect/%" PRIu64, absolute ? "absolute" : "relative",
                 hops - 1);

    struct span location = span_of(path);
    if (absolute) {
        struct fields headers = headers_read(request);
        location = headers_url(&headers, request, location, SPAN(""));
    }
    tpoold_set_status(request, 302);
    reply_add_header(request, SPAN("Location"), location);
}

void redirect_chain(tpoold_request_t *request)
{
    bool absolute = false;

    if (param_flag(param_from_query(request, "absolute"), &absolute))
        send_hop(request, absolute);
}

void redirect_relative(tpoold_request_t *request)
{
    send_hop(request, false);
}

void redirect_absolute(tpoold_request_t *request)
{
    send_hop(request, true);
}

void redirect_to(tpoold_request_t *request)
{
    struct param url = param_from_query(request, "url");
    uint64_t status = 302;

    if (url.text.size == 0) {
        param_refuse(url, "given, as in /redirect-to?url=/get");
    } else if (location_check(url) &&
               param_count(param_from_query(request, "status_code"), 300, 399, &status)) {
        tpoold_set_status(request, (int)status);
        reply_add_header(request, SPAN("Location"), url.text);
    }
}
