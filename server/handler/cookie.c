/* The cookies of a request and of its reply. */
#include "proto/cookie.h"
#include "proto/http_reply.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"

#define EXPIRED SPAN("; Expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=0")
#define SECURE SPAN("; Secure")
#define DEFAULTS_BYTES sizeof("Secure; Path=/; HttpOnly; SameSite=Lax; ")

/* HTTP/2 may give each cookie a header of its own. */
const char *tpoold_cookie(tpoold_request_t *request, const char *name)
{
    struct span lines = request_fields(request);
    struct span list;
    struct cookie cookie;

    if (failure_is_null(request, name, __func__))
        return "";
    while (http_field_find(&lines, SPAN("Cookie"), &list)) {
        while (cookie_next(&list, &cookie)) {
            if (span_equals(cookie.name, span_of(name)))
                return request_string(request, cookie.value.data != NULL ? cookie.value : SPAN(""),
                                      cookie_unquote);
        }
    }
    return NULL;
}

/* As in a browser, the last of that name counts. `data` is NULL if there is none. */
static struct span find_attribute(struct span attributes, const char *name)
{
    struct span value = {NULL, 0};

    for (struct cookie item; cookie_next(&attributes, &item);) {
        if (span_equals_nocase(item.name, span_of(name)))
            value = item.value.data != NULL ? item.value : SPAN("");
    }
    return value;
}

void cookie_set(tpoold_request_t *request, struct span name, struct span value,
                const char *attributes)
{
    struct span rest = span_of(attributes);
    char *line = request_alloc(request, name.size + strlen("=; ") + COOKIE_VALUE_MAX(value.size) +
                                            EXPIRED.size + SECURE.size + rest.size);
    if (line == NULL)
        return;

    char *end = cookie_put_value(span_put(span_put(line, name), SPAN("=")), value);
    if (value.data == NULL)
        end = span_put(end, EXPIRED);
    if (cookie_must_be_secure(name) && find_attribute(rest, "Secure").data == NULL)
        end = span_put(end, SECURE);
    if (rest.size > 0)
        end = span_put(span_put(end, SPAN("; ")), rest);
    reply_add_header(request, SPAN("Set-Cookie"), span_between(line, end));
}

static char *put_default(char *out, struct span given, const char *name, const char *attribute)
{
    return find_attribute(given, name).data == NULL ? stpcpy(stpcpy(out, attribute), "; ") : out;
}

/* A browser would take "HttpOnly=no" for HttpOnly, and a later Max-Age for a new lease of life. */
static bool is_left_out(struct span attribute, bool deletes)
{
    struct span name = span_trim(span_cut(&attribute, '='));
    struct span value = span_trim(attribute);

    if (span_equals_nocase(name, SPAN("HttpOnly")) || span_equals_nocase(name, SPAN("Secure")))
        return span_equals_nocase(value, SPAN("no")) || span_equals_nocase(value, SPAN("false"));
    return name.size == 0 || (deletes && (span_equals_nocase(name, SPAN("Max-Age")) ||
                                          span_equals_nocase(name, SPAN("Expires"))));
}

/* NULL for lack of memory. A browser drops a cookie that has SameSite=None and is not Secure. */
static const char *complete_attributes(tpoold_request_t *request, struct span given, bool deletes)
{
    char *all = request_alloc(request, DEFAULTS_BYTES + 2 * given.size + strlen("; "));
    char *out = all;
    if (all == NULL)
        return NULL;

    if (request_peer(request)->tls != NULL ||
        span_equals_nocase(find_attribute(given, "SameSite"), SPAN("None")))
        out = put_default(out, given, "Secure", "Secure");
    out = put_default(out, given, "Path", "Path=/");
    out = put_default(out, given, "HttpOnly", "HttpOnly");
    out = put_default(out, given, "SameSite", "SameSite=Lax");
    for (struct span item; span_next_item(&given, ';', &item);) {
        if (!is_left_out(item, deletes))
            out = span_put(span_put(out, item), SPAN("; "));
    }
    *(out - strlen("; ")) = '\0'; /* there is always a Path */
    return all;
}

void tpoold_set_cookie(tpoold_request_t *request, const char *name, const char *value,
                       const char *attributes)
{
    if (name == NULL || !http_is_field_name(span_of(name))) {
        failure_blame(request, MISTAKE_HEADER, "gave a cookie a name that is not a token");
        return;
    }

    const char *all =
        complete_attributes(request, span_of(attributes != NULL ? attributes : ""), value == NULL);
    if (all != NULL)
        cookie_set(request, span_of(name), value != NULL ? span_of(value) : (struct span){NULL, 0},
                   all);
}
