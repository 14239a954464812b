/* Endpoints that show, set and delete cookies. A value that a cookie cannot hold bare (RFC 6265
 * 4.1.1) travels in quotes with octal escapes, as Python's libraries write and read it. */
#include "server/endpoints/cookies.h"

#include "proto/http_reply.h"
#include "server/endpoints/headers.h"
#include "server/endpoints/param.h"
#include "server/endpoints/prefix.h"
#include "server/endpoints/routes.h"

#define ESCAPE_SIZE 4 /* \073 */

#define KEEP SPAN("")
#define EXPIRE SPAN("; Expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=0")
#define SECURE SPAN("; Secure")
#define EVERY_PATH SPAN("; Path=/")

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

struct fields cookies_read(tpoold_request_t *request)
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
    struct fields cookies = cookies_read(request);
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
        if (byte == '"' || byte == '\\') {
            *out++ = (char)byte;
            continue;
        }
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

/* A browser neither sets nor deletes such a cookie without Secure (RFC 6265bis 4.1.3). */
static bool must_be_secure(struct span name)
{
    return span_starts_with_nocase(name, SPAN("__Host-")) ||
           span_starts_with_nocase(name, SPAN("__Secure-"));
}

static bool add_cookie(tpoold_request_t *request, struct url_pair cookie, struct span lifetime,
                       bool secure)
{
    if (!param_check_name(request, "cookie", cookie.name))
        return false;

    size_t size = cookie.name.size + strlen("=\"\"") + ESCAPE_SIZE * cookie.value.size;
    char *line = request_alloc(request, size + lifetime.size + SECURE.size + EVERY_PATH.size);
    if (line == NULL)
        return false;

    char *end = put_value(http_put(http_put(line, cookie.name), SPAN("=")), cookie.value);
    end = http_put(end, lifetime);
    if (secure || must_be_secure(cookie.name))
        end = http_put(end, SECURE);
    reply_add_header(request, SPAN("Set-Cookie"), span_between(line, http_put(end, EVERY_PATH)));
    return true;
}

void cookies_add(tpoold_request_t *request, const char *name, struct span value)
{
    add_cookie(request, (struct url_pair){span_of(name), value}, KEEP, false);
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
        add_cookie(request, cookie, KEEP, secure);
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
        if (!add_cookie(request, cookie, KEEP, secure))
            return;
    }
}

void cookies_delete(tpoold_request_t *request)
{
    struct url_pair cookie;

    redirect_to_listing(request);
    for (struct span rest = request_params(request); param_next(request, &rest, &cookie);) {
        if (!add_cookie(request, (struct url_pair){.name = cookie.name}, EXPIRE, false))
            return;
    }
}
