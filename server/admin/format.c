/* What the replies of the admin pages and the probes have in common. */
#include "proto/media_type.h"
#include "server/admin/pages.h"
#include "server/exchange/exchange.h"
#include "server/stats/snapshot.h"
#include "server/work/service.h"

void format_begin_reply(tpoold_request_t *request, const char *type)
{
    tpoold_set_header(request, "Content-Type", type);
    tpoold_add_header(request, "Cache-Control", "no-store");

    /* A stop leaves a connection one more answer, which may be to any question. */
    if (stats_get(&request_service(request)->gauges->stopping))
        tpoold_add_header(request, "X-Tpoold-Stopping", "true");
}

void format_begin_json(struct json *json, tpoold_request_t *request)
{
    format_begin_reply(request, MEDIA_TYPE_JSON);
    json_begin_untyped(json, request);
}

void format_seconds(struct json *json, const char *name, uint64_t ns)
{
    json_name(json, name);
    if (ns == UINT64_MAX)
        json_null(json);
    else
        json_document(json, span_of(snapshot_seconds(ns).text));
}

void format_error(tpoold_request_t *request, int status, const char *field, const char *text)
{
    struct json json;

    tpoold_set_status(request, status);
    format_begin_json(&json, request);
    json_text_member(&json, "error", text);
    json_text_member(&json, "field", field);
    json_end(&json);
}
