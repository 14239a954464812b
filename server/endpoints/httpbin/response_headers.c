/* /response-headers and /trailers: the query's pairs as fields of the reply, but for those that
 * would undo a safeguard. */
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "server/base/macros.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/chosen.h"
#include "server/endpoints/shared/describe.h"
#include "server/endpoints/shared/fields.h"

static bool check_header(tpoold_request_t *request, const struct field *header)
{
    return chosen_header_check(request, (struct http_field){header->name, header->value}, true);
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
