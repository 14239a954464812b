/* Endpoints that show, set and delete cookies. */
#include "proto/cookie.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/headers.h"
#include "server/endpoints/shared/param.h"
#include "server/endpoints/shared/prefix.h"
#include "server/handler/builtin.h"

struct fields cookies_read(tpoold_request_t *request)
{
    struct fields headers = headers_read(request);
    struct span list = fields_find(&headers, SPAN("Cookie"));
    char *values = request_alloc(request, list.size + 1);
    struct cookie cookie;
    size_t count = 0;

    for (struct span rest = list; cookie_next(&rest, &cookie);)
        count++;

    struct fields cookies = fields_new(request, count);
    while (values != NULL && cookie_next(&list, &cookie)) {
        struct span value = {values, cookie_unquote(values, cookie.value)};

        fields_add(&cookies, cookie.name, value);
        values += value.size;
    }
    fields_link(&cookies, request);
    return cookies;
}

void cookies_show(tpoold_request_t *request)
{
    struct fields cookies = cookies_read(request);
    struct json json;

    json_begin(&json, request);
    fields_write(&cookies, &json, "cookies");
    json_end(&json);
}

static bool add_cookie(tpoold_request_t *request, struct url_pair cookie, bool secure)
{
    if (!param_check_name(request, "cookie", cookie.name))
        return false;
    cookie_set(request, cookie.name, cookie.value.size > 0 ? cookie.value : SPAN(""),
               secure ? "Secure; Path=/" : "Path=/");
    return true;
}

void cookies_add(tpoold_request_t *request, const char *name, struct span value)
{
    add_cookie(request, (struct url_pair){span_of(name), value}, false);
}

static void redirect_to_listing(tpoold_request_t *request)
{
    tpoold_set_status(request, 302);
    prefix_locate(request, SPAN("/cookies"));
}

static void set_from_path(tpoold_request_t *request, bool secure)
{
    struct url_pair cookie = {param_from_path(request, "name").text,
                              param_from_segment(request, "value", 1).text};

    /* A further segment would be a part of the value, and lost. */
    if (cookie.value.size == 0 || param_from_segment(request, "more", 2).text.size > 0)
        tpoold_error(request, 400, "the path must end in /NAME/VALUE");
    else
        add_cookie(request, cookie, secure);
}

void cookies_set(tpoold_request_t *request)
{
    struct fields headers = headers_read(request);
    bool secure = headers_say_https(&headers, request);
    struct url_pair cookie;

    redirect_to_listing(request);
    if (request_subpath(request).size > 0) {
        set_from_path(request, secure);
        return;
    }
    for (struct span rest = request_params(request); param_next(request, &rest, &cookie);) {
        if (!add_cookie(request, cookie, secure))
            return;
    }
}

void cookies_delete(tpoold_request_t *request)
{
    struct url_pair cookie;

    redirect_to_listing(request);
    for (struct span rest = request_params(request); param_next(request, &rest, &cookie);) {
        if (!param_check_name(request, "cookie", cookie.name))
            return;
        cookie_set(request, cookie.name, (struct span){NULL, 0}, "Path=/");
    }
}
