/* /early-hints: a 103 with Link headers (RFC 8297), and then a reply that repeats them. */
#include "proto/http_reply.h"
#include "server/endpoints/endpoints.h"
#include "server/endpoints/shared/describe.h"
#include "server/endpoints/shared/fields.h"
#include "server/endpoints/shared/param.h"
#include "server/endpoints/shared/prefix.h"

#define DEFAULT_LINK SPAN("/image/png>; rel=preload; as=image")

static struct span default_link(tpoold_request_t *request)
{
    struct span rest = prefix_path(request, DEFAULT_LINK);
    char *link = request_alloc(request, 1 + rest.size);

    return link != NULL ? span_between(link, span_put(span_put(link, SPAN("<")), rest)) : SPAN("");
}

static bool read_links(tpoold_request_t *request, struct fields *links)
{
    struct fields query = fields_from_form(request, request_params(request), 0);

    *links = fields_new(request, query.count + 1);
    for (const struct field *pair = query.items; query.count-- > 0; pair++) {
        if (!span_equals_nocase(pair->name, SPAN("link")) || pair->value.size == 0)
            continue;
        if (!http_is_field_value(pair->value))
            return param_refuse(param_from_query(request, "link"), "free of control characters");
        fields_add(links, SPAN("Link"), pair->value);
    }
    if (links->count > 0)
        return true;
    fields_add(links, SPAN("Link"), default_link(request));
    return param_may_default(param_from_query(request, "link"));
}

static void answer(tpoold_request_t *request, void *state)
{
    const struct fields *links = state;

    if (tpoold_cancelled(request))
        return;
    for (size_t i = 0; i < links->count; i++)
        reply_add_header(request, links->items[i].name, links->items[i].value);
    describe_reply(request, DESCRIBE_GET);
}

void hints_send(tpoold_request_t *request)
{
    struct fields *links = request_alloc(request, sizeof(*links));
    uint64_t delay_ns = 0;

    if (links == NULL || !read_links(request, links) ||
        !param_duration(param_from_query(request, "delay"), &delay_ns))
        return;
    for (size_t i = 0; i < links->count; i++)
        reply_interim(request, links->items[i].name, links->items[i].value);
    tpoold_continue(request, answer, links, delay_ns);
}
