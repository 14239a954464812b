/* Endpoints that show, set and delete cookies. A value that a cookie cannot hold bare (RFC 6265
 * 4.1.1) travels in quotes with octal escapes, as Python's libraries write and read it. */
#include "proto/http_reply.h"
#include "server/endpoints/headers.h"
#include "server/endpoints/param.h"
#include "server/endpoints/routes.h"

#define ESCAPE_SIZE 4 /* \073 */

#define KEEP SPAN("; Path=/")
#define KEEP_SECURE SPAN("; Secure; Path=/")
#define EXPIRE SPAN("; Expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=0; Path=/")

static bool starts_with_escape(struct span text)
{
    const char *at = text.data;

    return text.size >= ESCAPE_SIZE && at[0] == '\\' && at[1] >= '0' && at[1] <= '3' &&
           at[2] >= '0' && at[2] <= '7' && at[3] >= '0' && at[3] <= '7';
}

static char take_quoted_byte(struct span *rest)
{
    const char *at = rest->data;

    if (starts_with_escape(*rest)) {
        *rest = span_after(*rest, ESCAPE_SIZE);
        return (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
    }
    size_t backslash = at[0] == '\\' && rest->size > 1;
    *rest = span_after(*rest, backslash + 1);
    return at[backslash];
}

static struct span unquote(tpoold_request_t *request, struct span value)
{
    if (value.size < 2 || value.data[0] != '"' || value.data[value.size - 1] != '"')
        return value;

    struct span rest = {value.data + 1, value.size - 2};
    char *plain = request_alloc(request, value.size);
    size_t size = 0;
    while (plain != NULL && rest.size > 0)
        plain[size++] = take_quoted_byte(&rest);
    return (struct span){plain, size};
}

static struct fields read_cookies(tpoold_request_t *request)
{
    struct fields headers = headers_read(request);
    struct span list = fields_find(&headers, SPAN("Cookie"));
    struct span item;
    size_t count = 0;

    for (struct span rest = list; span_next_item(&rest, ';', &item);)
        count++;

    struct fields cookies = fields_new(request, count);
    while (span_next_item(&list, ';', &item)) {
        struct span name = span_trim(span_cut(&item, '='));
        fields_add(&cookies, name, unquote(request, span_trim(item)));
    }
    fields_link(&cookies, request);
    return cookies;
}

void cookies_show(tpoold_request_t *request)
{
    struct fields cookies = read_cookies(request);
    struct json json;

    json_begin(&json, request);
    fields_write(&cookies, &json, "cookies");
    json_end(&json);
}

static bool may_stand_bare(unsigned char byte)
{
    return byte > ' ' && byte < 0x7F && strchr("\",;\\", byte) == NULL;
}

static char *put_quoted(char *out, struct span value)
{
    *out++ = '"';
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (may_stand_bare(byte) || byte == ' ') {
            *out++ = (char)byte;
            continue;
        }
        *out++ = '\\';
        for (int shift = 6; shift >= 0; shift -= 3)
            *out++ = (char)('0' + (byte >> shift & 7));
    }
    *out++ = '"';
    return out;
}

static char *put_value(char *out, struct span value)
{
    for (size_t i = 0; i < value.size; i++) {
        if (!may_stand_bare((unsigned char)value.data[i]))
            return put_quoted(out, value);
    }
    return http_put(out, value);
}

static bool add_cookie(tpoold_request_t *request, struct url_pair cookie, struct span attributes)
{
    if (!param_check_name(request, "cookie", cookie.name))
        return false;

    size_t size = cookie.name.size + strlen("=\"\"") + ESCAPE_SIZE * cookie.value.size;
    char *line = request_alloc(request, size + attributes.size);
    if (line == NULL)
        return false;

    char *end = put_value(http_put(http_put(line, cookie.name), SPAN("=")), cookie.value);
    reply_add_header(request, SPAN("Set-Cookie"), span_between(line, http_put(end, attributes)));
    return true;
}

static void redirect_to_listing(tpoold_request_t *request)
{
    tpoold_set_status(request, 302);
    tpoold_add_header(request, "Location", "/cookies");
}

void cookies_set(tpoold_request_t *request)
{
    struct fields headers = headers_read(request);
    struct span attributes = headers_say_https(&headers, request) ? KEEP_SECURE : KEEP;
    struct url_pair cookie;

    redirect_to_listing(request);
    if (request_subpath(request).size > 0) {
        if (param_two_segments(request, "NAME/VALUE", &cookie))
            add_cookie(request, cookie, attributes);
        return;
    }
    for (struct span rest = request_params(request); param_next(request, &rest, &cookie);) {
        if (!add_cookie(request, cookie, attributes))
            return;
    }
}

void cookies_delete(tpoold_request_t *request)
{
    struct url_pair cookie;

    redirect_to_listing(request);
    for (struct span rest = request_params(request); param_next(request, &rest, &cookie);) {
        if (!add_cookie(request, (struct url_pair){.name = cookie.name}, EXPIRE))
            return;
    }
}
