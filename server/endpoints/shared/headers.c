#include "server/endpoints/shared/headers.h"

#include "proto/http_reply.h"

static void join_values(tpoold_request_t *request, const struct fields *headers,
                        struct field *first)
{
    struct span separator = span_equals(first->name, SPAN("Cookie")) ? SPAN("; ") : SPAN(",");
    size_t size = first->value.size;

    for (size_t at = first->next; at != 0; at = headers->items[at].next)
        size += separator.size + headers->items[at].value.size;
    char *joined = request_alloc(request, size);
    if (joined == NULL)
        return;

    char *end = span_put(joined, first->value);
    for (size_t at = first->next; at != 0; at = headers->items[at].next)
        end = span_put(span_put(end, separator), headers->items[at].value);
    first->value = span_between(joined, end);
}

static struct fields list_lines(tpoold_request_t *request)
{
    struct span lines = request_fields(request);
    struct http_field line;
    size_t count = 0;
    size_t name_bytes = 0;

    for (struct span rest = lines; http_field_next(&rest, &line); count++)
        name_bytes += line.name.size;

    struct fields headers = fields_new(request, count);
    char *names = count > 0 ? request_alloc(request, name_bytes) : NULL;
    for (; names != NULL && http_field_next(&lines, &line); names += line.name.size)
        fields_add(&headers, http_title_case(names, line.name), line.value);
    return headers;
}

struct fields headers_read(tpoold_request_t *request)
{
    struct fields headers = list_lines(request);

    fields_link(&headers, request);
    for (size_t i = 0; i < headers.count; i++) {
        if (!headers.items[i].is_repeat && headers.items[i].next != 0)
            join_values(request, &headers, &headers.items[i]);
    }
    return headers;
}

void headers_write(const struct fields *headers, struct json *json)
{
    json_name(json, "headers");
    json_open_object(json);
    for (size_t i = 0; i < headers->count; i++) {
        if (!headers->items[i].is_repeat) {
            json_utf8(json, headers->items[i].name);
            json_latin1(json, headers->items[i].value);
        }
    }
    json_close_object(json);
}

bool headers_say_https(const struct fields *headers, const tpoold_request_t *request)
{
    struct span schemes = fields_find(headers, SPAN("X-Forwarded-Proto"));
    struct span first;

    if (schemes.size == 0)
        schemes = fields_find(headers, SPAN("X-Forwarded-Protocol"));
    if (span_next_item(&schemes, ',', &first))
        return span_equals_nocase(first, SPAN("https"));
    return request_peer(request)->tls != NULL ||
           span_equals_nocase(fields_find(headers, SPAN("X-Forwarded-Ssl")), SPAN("on"));
}

struct span headers_host(const tpoold_request_t *request)
{
    struct span host = request_head(request)->authority;
    return host.size > 0 ? host : SPAN("localhost");
}

struct span headers_url(const struct fields *headers, tpoold_request_t *request, struct span path,
                        struct span query)
{
    struct span scheme = headers_say_https(headers, request) ? SPAN("https://") : SPAN("http://");
    struct span host = headers_host(request);
    char *url = request_alloc(request, scheme.size + host.size + path.size + 1 + query.size);
    if (url == NULL)
        return SPAN("");

    char *end = span_put(span_put(span_put(url, scheme), host), path);
    if (query.size > 0)
        end = span_put(span_put(end, SPAN("?")), query);
    return span_between(url, end);
}
