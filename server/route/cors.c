#include "server/route/cors.h"

#include "server/config/config.h"

#define ALLOW_ORIGIN "Access-Control-Allow-Origin"

/* What Access-Control-Allow-Origin says to a page of `origin`; empty if it may not read. */
static struct span allowance(const struct string_list *origins, struct span origin)
{
    struct span allowed = {NULL, 0};

    for (size_t i = 0; origin.size > 0 && i < origins->count; i++) {
        struct span listed = span_of(origins->items[i]);

        if (span_equals_nocase(listed, origin))
            return origin;
        if (span_equals(listed, SPAN("*")))
            allowed = listed;
    }
    return allowed;
}

bool cors_is_preflight(const struct string_list *origins, const struct head *head)
{
    return span_equals(head->method, SPAN("OPTIONS")) &&
           head_find(head, SPAN("Access-Control-Request-Method")).size > 0 &&
           allowance(origins, head_find(head, SPAN("Origin"))).size > 0;
}

/* A browser sends a scheme, or "null". The scheme is not compared, as TLS may have ended at a
 * proxy. */
bool cors_allows_page(const struct string_list *origins, const struct head *head)
{
    struct span origin = head_find(head, SPAN("Origin"));
    struct span host = origin;
    bool is_pages = origin.size > 0 && (memmem(origin.data, origin.size, "://", 3) != NULL ||
                                        span_equals_nocase(origin, SPAN("null")));

    if (!is_pages || allowance(origins, origin).size > 0)
        return true;
    span_cut(&host, ':');
    return span_take_prefix(&host, SPAN("//")) && span_equals_nocase(host, head->authority);
}

static bool lacks(const struct buffer *lines, struct span name)
{
    return http_field_first(buffer_span(lines), name).data == NULL;
}

/* By name, since "*" means nothing to a request with credentials. */
static void expose_headers(struct buffer *lines)
{
    static const char opening[] = "Access-Control-Expose-Headers: Date";
    size_t size = lines->size;

    /* A name and its comma are shorter than its line. Reserving first keeps the lines in place. */
    if (buffer_reserve(lines, sizeof(opening) + size + 2) == NULL)
        return;

    struct span rest = {lines->data, size};
    struct http_field field;
    buffer_append_text(lines, opening);
    while (http_field_next(&rest, &field)) {
        buffer_append_text(lines, ", ");
        buffer_append(lines, field.name.data, field.name.size);
    }
    buffer_append_text(lines, "\r\n");
}

void cors_add_headers(const struct string_list *origins, const struct head *head,
                      struct buffer *lines)
{
    if (lines->failed || !lacks(lines, SPAN(ALLOW_ORIGIN)))
        return;

    struct span allowed = allowance(origins, head_find(head, SPAN("Origin")));
    if (allowed.size > 0) {
        bool adds_credentials = !span_equals(allowed, SPAN("*")) &&
                                lacks(lines, SPAN("Access-Control-Allow-Credentials"));

        if (lacks(lines, SPAN("Access-Control-Expose-Headers")))
            expose_headers(lines);
        buffer_append_text(lines, ALLOW_ORIGIN ": ");
        buffer_append(lines, allowed.data, allowed.size);
        buffer_append_text(lines, "\r\n");
        if (adds_credentials)
            buffer_append_text(lines, "Access-Control-Allow-Credentials: true\r\n");
    }
    buffer_append_text(lines, "Vary: Origin\r\n");
}
