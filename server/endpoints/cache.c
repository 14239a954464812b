/* Endpoints for testing caches and conditional requests. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/http_reply.h"
#include "server/endpoints/describe.h"
#include "server/endpoints/headers.h"
#include "server/endpoints/param.h"
#include "server/endpoints/random.h"
#include "server/endpoints/routes.h"

#define MAX_AGE_S (UINT64_C(1) << 31) /* RFC 9111 1.2.2 */

static void send_with_validators(tpoold_request_t *request)
{
    char date[HTTP_DATE_BYTES];
    char tag[33];

    reply_add_header(request, SPAN("Last-Modified"),
                     span_between(date, http_put_date(date, time(NULL))));
    snprintf(tag, sizeof(tag), "%016" PRIx64 "%016" PRIx64, random_next(), random_next());
    tpoold_add_header(request, "ETag", tag);
    describe_reply(request, DESCRIBE_GET);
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
    else if (request_header(request, "If-Modified-Since").size > 0 ||
             request_header(request, "If-None-Match").size > 0)
        tpoold_set_status(request, 304);
    else
        send_with_validators(request);
}

/* Without its mark of weakness and its quotes. */
static struct span bare_tag(struct span tag)
{
    if (span_starts_with(tag, SPAN("W/")))
        tag = span_after(tag, 2);
    if (tag.size >= 2 && tag.data[0] == '"' && tag.data[tag.size - 1] == '"')
        return (struct span){tag.data + 1, tag.size - 2};
    return tag;
}

static bool lists_tag(struct span list, struct span tag)
{
    struct span item;

    while (span_next_item(&list, ',', &item)) {
        if (span_equals(item, SPAN("*")) || span_equals(bare_tag(item), bare_tag(tag)))
            return true;
    }
    return false;
}

static int conditional_status(tpoold_request_t *request, struct span tag)
{
    struct fields headers = headers_read(request);
    struct span none_match = fields_find(&headers, SPAN("If-None-Match"));
    struct span match = fields_find(&headers, SPAN("If-Match"));

    if (none_match.size > 0)
        return lists_tag(none_match, tag) ? 304 : 200;
    return match.size == 0 || lists_tag(match, tag) ? 200 : 412;
}

void cache_etag(tpoold_request_t *request)
{
    struct param param = param_from_path(request, "etag");
    struct span tag = span_trim(param.text);

    if (tag.size == 0 || !http_is_field_value(tag) || memchr(tag.data, ',', tag.size) != NULL) {
        param_refuse(param, "text with no comma or control character");
        return;
    }

    int status = conditional_status(request, tag);
    tpoold_set_status(request, status);
    if (status != 412)
        reply_add_header(request, SPAN("ETag"), tag);
    if (status == 200)
        describe_reply(request, DESCRIBE_GET);
}
