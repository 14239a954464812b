/* /response-headers and /trailers: the query's pairs as fields of the reply, but for those that
 * would undo a safeguard. */
#include "server/endpoints/response_headers.h"

#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "server/base/macros.h"
#include "server/endpoints/describe.h"
#include "server/endpoints/fields.h"
#include "server/endpoints/location.h"
#include "server/endpoints/routes.h"

#define FRAMING "the server frames the reply"
#define REDIRECTS "it would get round --redirect-allow"
#define SHARES "it would get round --cors-origin"

static const struct guard {
    const char *name; /* a prefix, if it ends in '-' */
    const char *reason;
    const char *harmless[2]; /* values that may be set all the same */
    bool binds_all;          /* and not only clients */
} guards[] = {
    {"Content-Length", FRAMING, {NULL}, true},
    {"Transfer-Encoding", FRAMING, {NULL}, true},
    {"Connection", FRAMING, {"close", "keep-alive"}, true},
    {"Refresh", REDIRECTS, {NULL}, false},
    {"Alt-Svc", REDIRECTS, {"clear"}, false},
    {"Access-Control-", SHARES, {NULL}, false},
    {"Timing-Allow-Origin", SHARES, {NULL}, false},
    {"X-Content-Type-Options", "it would let a browser guess the type", {"nosniff"}, false},
};

static bool forbids(const struct guard *guard, const struct http_field *header)
{
    struct span name = span_of(guard->name);

    if (!span_starts_with_nocase(header->name, name) ||
        (header->name.size > name.size && name.data[name.size - 1] != '-'))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(guard->harmless) && guard->harmless[i] != NULL; i++) {
        if (span_equals_nocase(header->value, span_of(guard->harmless[i])))
            return false;
    }
    return true;
}

/* Why the header cannot be set, or NULL. */
static const char *objection(const struct http_field *header, bool is_clients)
{
    if (!http_is_field_value(header->value))
        return "its value holds a control character";
    for (size_t i = 0; i < ARRAY_SIZE(guards); i++) {
        if ((is_clients || guards[i].binds_all) && forbids(&guards[i], header))
            return guards[i].reason;
    }
    return NULL;
}

bool response_headers_check(tpoold_request_t *request, struct http_field header, bool is_clients)
{
    if (!param_check_name(request, "header", header.name))
        return false;

    const char *reason = objection(&header, is_clients);
    if (reason != NULL) {
        tpoold_error(request, 400, "%.*s cannot be set: %s", (int)header.name.size,
                     header.name.data, reason);
        return false;
    }
    return !is_clients || !span_equals_nocase(header.name, SPAN("Location")) ||
           location_check(
               (struct param){.request = request, .name = "Location", .text = header.value});
}

static bool check_header(tpoold_request_t *request, const struct field *header)
{
    return response_headers_check(request, (struct http_field){header->name, header->value}, true);
}

/* The body lists its own length, whose digits count towards it. This is the last member. */
static void write_own_length(struct json *json)
{
    char digits[HTTP_NUMBER_MAX];
    struct span length = {digits, 0};
    size_t assumed;

    json_name(json, "Content-Length");
    size_t without_digits = json->out->size + strlen(":\"\"}\n");
    do {
        assumed = length.size;
        length = span_between(digits, http_put_number(digits, without_digits + assumed));
    } while (length.size != assumed);
    json_utf8(json, length);
}

static void write_listing(tpoold_request_t *request, struct fields *headers)
{
    struct json json;

    fields_link(headers, request);
    json_begin_untyped(&json, request);
    fields_write_members(headers, &json);
    write_own_length(&json);
    json_end(&json);
}

void response_headers_set(tpoold_request_t *request)
{
    struct fields headers = fields_from_form(request, request_params(request), 1);
    bool has_type = false;

    for (size_t i = 0; i < headers.count; i++) {
        struct field *header = &headers.items[i];

        header->value = span_trim(header->value);
        if (!check_header(request, header))
            return;
        has_type |= span_equals_nocase(header->name, SPAN("Content-Type"));
    }
    if (!has_type)
        fields_add(&headers, SPAN("Content-Type"), SPAN(MEDIA_TYPE_JSON));

    for (size_t i = 0; i < headers.count; i++)
        reply_add_header(request, headers.items[i].name, headers.items[i].value);
    write_listing(request, &headers);
}

/* A client acts on these before it reads the body (RFC 9110 6.5.1). */
static bool check_trailer(tpoold_request_t *request, const struct field *trailer)
{
    static const char *const head_only[] = {"Authorization",
                                            "Cache-Control",
                                            "Connection",
                                            "Content-Encoding",
                                            "Content-Range",
                                            "Content-Type",
                                            "Expect",
                                            "Host",
                                            "Keep-Alive",
                                            "Location",
                                            "Proxy-Authenticate",
                                            "Range",
                                            "Set-Cookie",
                                            "TE",
                                            "Trailer",
                                            "Upgrade",
                                            "WWW-Authenticate"};

    for (size_t i = 0; i < ARRAY_SIZE(head_only); i++) {
        if (span_equals_nocase(trailer->name, span_of(head_only[i]))) {
            tpoold_error(request, 400, "%s cannot be a trailer", head_only[i]);
            return false;
        }
    }
    return check_header(request, trailer);
}

static void announce_trailers(tpoold_request_t *request, struct fields *trailers)
{
    char *names = request_alloc(request, request_params(request).size + 2 * trailers->count);
    char *end = names;

    fields_link(trailers, request);
    for (size_t i = 0; names != NULL && i < trailers->count; i++) {
        if (!trailers->items[i].is_repeat)
            end = span_put(span_put(end, i > 0 ? SPAN(", ") : SPAN("")), trailers->items[i].name);
    }
    if (end != names)
        reply_add_header(request, SPAN("Trailer"), span_between(names, end));
}

void response_headers_trail(tpoold_request_t *request)
{
    struct fields trailers = fields_from_form(request, request_params(request), 0);

    for (size_t i = 0; i < trailers.count; i++) {
        trailers.items[i].value = span_trim(trailers.items[i].value);
        if (!check_trailer(request, &trailers.items[i]))
            return;
    }
    announce_trailers(request, &trailers);
    describe_reply(request, DESCRIBE_GET);
    for (size_t i = 0; i < trailers.count; i++)
        reply_add_trailer(request, trailers.items[i].name, trailers.items[i].value);
}
