/* Endpoints that redirect. */
#include <inttypes.h>
#include <stdio.h>

#include "server/config/config.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/chosen.h"
#include "server/endpoints/shared/headers.h"
#include "server/endpoints/shared/payload.h"
#include "server/endpoints/shared/prefix.h"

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

    struct span location = prefix_path(request, span_of(path));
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

/* As param_from_query does. */
static struct span find_in_form(const struct fields *form, const char *name)
{
    for (size_t i = 0; i < form->count; i++) {
        if (form->items[i].value.size > 0 && span_equals_nocase(form->items[i].name, span_of(name)))
            return form->items[i].value;
    }
    return (struct span){NULL, 0};
}

/* A form in the body may give what the query does not. */
static bool read_form(tpoold_request_t *request, struct param *url, struct param *code)
{
    struct payload payload = {0};

    if (!payload_read(request, &payload))
        return false;
    url->text = find_in_form(&payload.form, url->name);
    if (code->text.data == NULL)
        code->text = find_in_form(&payload.form, code->name);
    return true;
}

/* A path that starts at the root means an endpoint, unless it is under --prefix already. */
static struct span within_prefix(tpoold_request_t *request, struct span url)
{
    struct span prefix = prefix_of(request_config(request));

    if (url.data[0] != '/' || span_starts_with(url, SPAN("//")) ||
        (span_starts_with(url, prefix) &&
         (url.size == prefix.size || strchr("/?#", url.data[prefix.size]) != NULL)))
        return url;
    return prefix_path(request, url);
}

void redirect_to(tpoold_request_t *request)
{
    struct param url = param_from_query(request, "url");
    struct param code = param_from_query(request, "status_code");
    uint64_t status = 302;

    if (url.text.data == NULL && !read_form(request, &url, &code))
        return;
    if (url.text.size == 0) {
        param_refuse(url, "given, as in /redirect-to?url=/get");
    } else if (url.text.size > request_config(request)->max_header_bytes) {
        param_refuse(url, "no longer than --max-header");
    } else if (chosen_location_check(url) && param_count(code, 300, 399, &status)) {
        tpoold_set_status(request, (int)status);
        reply_add_header(request, SPAN("Location"), within_prefix(request, url.text));
    }
}
