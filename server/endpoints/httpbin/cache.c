/* Endpoints for testing caches and conditional requests. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/http_conditional.h"
#include "proto/http_reply.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/describe.h"
#include "server/endpoints/shared/param.h"
#include "server/endpoints/shared/random.h"

#define MAX_AGE_S (UINT64_C(1) << 31) /* RFC 9111 1.2.2 */

static int status_for(const tpoold_request_t *request, struct span etag, time_t modified)
{
    struct http_resource resource = {.etag = etag, .modified = modified};
    return http_select(&resource, request_method(request), request_fields(request), time(NULL))
        .status;
}

/* Each reply is a new version. Yet as in httpbin, any cached copy counts as fresh. */
static void send_with_validators(tpoold_request_t *request)
{
    time_t now = time(NULL);
    char date[HTTP_DATE_BYTES];
    char tag[40];

    snprintf(tag, sizeof(tag), "\"%016" PRIx64 "%016" PRIx64 "\"", random_next(), random_next());
    if (status_for(request, span_of(tag), now) == 412) {
        tpoold_set_status(request, 412);
    } else if (request_header(request, "If-Modified-Since").size > 0 ||
               request_header(request, "If-None-Match").size > 0) {
        tpoold_set_status(request, 304);
    } else {
        reply_add_header(request, SPAN("Last-Modified"),
                         span_between(date, http_put_date(date, now)));
        tpoold_add_header(request, "ETag", tag);
        describe_reply(request, DESCRIBE_GET);
    }
}

static void send_with_max_age(tpoold_request_t *request)
{
    uint64_t seconds = 0;
    char value[48];

    if (!param_count(param_from_path(request, "seconds"), 0, MAX_AGE_S, &seconds))
        return;
    snprintf(value, sizeof(value), "public, max-age=%" PRIu64, seconds);
    tpoold_add_header(request, "Cache-Control", value);
    describe_reply(request, DESCRIBE_GET);
}

void cache_reply(tpoold_request_t *request)
{
    if (request_subpath(request).size > 0)
        send_with_max_age(request);
    else
        send_with_validators(request);
}

static struct span with_quotes(tpoold_request_t *request, struct span text)
{
    char *tag = request_alloc(request, text.size + strlen("\"\""));
    if (tag == NULL)
        return SPAN("");
    return span_between(tag, span_put(span_put(span_put(tag, SPAN("\"")), text), SPAN("\"")));
}

void cache_etag(tpoold_request_t *request)
{
    struct param param = param_from_subpath(request, "etag");
    struct span text = span_trim(param.text);
    struct span tag = http_is_etag(text) ? text : with_quotes(request, text);

    if (text.size == 0 || !http_is_etag(tag)) {
        param_refuse(param, "text with no space, quote or control character");
        return;
    }

    int status = status_for(request, tag, 0);
    tpoold_set_status(request, status);
    if (status != 412)
        reply_add_header(request, SPAN("ETag"), tag);
    if (status == 200)
        describe_reply(request, DESCRIBE_GET);
}
