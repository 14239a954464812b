/* The cookies of a request and of its reply. */
#include "proto/cookie.h"
#include "proto/http_reply.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"

#define EXPIRED SPAN("; Expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=0")
#define SECURE SPAN("; Secure")
#define USUAL_ATTRIBUTES "Path=/; HttpOnly; SameSite=Lax"

static const char *unquote(tpoold_request_t *request, struct span value)
{
    char *text = request_alloc(request, value.size + 1);
    return text != NULL ? failure_end_string(request, text, cookie_unquote(text, value)) : "";
}

/* HTTP/2 may give each cookie a header of its own. */
const char *tpoold_cookie(tpoold_request_t *request, const char *name)
{
    struct span lines = request_fields(request);
    struct span list;
    struct cookie cookie;

    while (http_field_find(&lines, SPAN("Cookie"), &list)) {
        while (cookie_next(&list, &cookie)) {
            if (span_equals(cookie.name, span_of(name)))
                return unquote(request, cookie.value);
        }
    }
    return NULL;
}

static bool says_secure(struct span attributes)
{
    struct span item;

    while (span_next_item(&attributes, ';', &item)) {
        if (span_equals_nocase(item, SPAN("Secure")))
            return true;
    }
    return false;
}

void cookie_set(tpoold_request_t *request, struct span name, struct span value,
                const char *attributes)
{
    struct span rest = span_of(attributes != NULL ? attributes : USUAL_ATTRIBUTES);
    bool is_secure =
        cookie_must_be_secure(name) || (attributes == NULL && request_peer(request)->tls != NULL);
    char *line = request_alloc(request, name.size + strlen("=; ") + COOKIE_VALUE_MAX(value.size) +
                                            EXPIRED.size + SECURE.size + rest.size);
    if (line == NULL)
        return;

    char *end = cookie_put_value(span_put(span_put(line, name), SPAN("=")), value);
    if (value.data == NULL)
        end = span_put(end, EXPIRED);
    if (is_secure && !says_secure(rest))
        end = span_put(end, SECURE);
    if (rest.size > 0)
        end = span_put(span_put(end, SPAN("; ")), rest);
    reply_add_header(request, SPAN("Set-Cookie"), span_between(line, end));
}

void tpoold_set_cookie(tpoold_request_t *request, const char *name, const char *value,
                       const char *attributes)
{
    if (name == NULL || !http_is_field_name(span_of(name)))
        failure_blame(request, MISTAKE_HEADER, "gave a cookie a name that is not a token");
    else
        cookie_set(request, span_of(name), value != NULL ? span_of(value) : (struct span){NULL, 0},
                   attributes);
}
