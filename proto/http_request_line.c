/* method SP target SP version (RFC 9112, 3). */
#include "proto/ascii.h"
#include "proto/http_parse.h"
#include "proto/url.h"

static const struct http_error *read_version(struct http_head *head, struct span version)
{
    if (version.size == 0)
        HTTP_REFUSE(400, "the request line has no HTTP version");
    if (version.size != SPAN("HTTP/1.1").size || !span_starts_with(version, SPAN("HTTP/")) ||
        !ascii_is_digit(version.data[5]) || version.data[6] != '.' ||
        !ascii_is_digit(version.data[7]))
        HTTP_REFUSE(
            400, "the request line is not a method, a target and an HTTP version, one space apart");
    if (version.data[5] != '1')
        HTTP_REFUSE(505, "only HTTP/1.0 and HTTP/1.1 are supported");
    head->minor_version = version.data[7] != '0';
    return NULL;
}

static const struct http_error *read_absolute_form(struct http_head *head, const char *data)
{
    struct span rest = http_span(data, head->path);

    if (!span_starts_with_nocase(rest, SPAN("http://")) &&
        !span_starts_with_nocase(rest, SPAN("https://")))
        HTTP_REFUSE(400, "the target is neither a path nor an http or https URL");

    rest = span_after(rest, rest.data[4] == ':' ? strlen("http://") : strlen("https://"));
    const char *slash = rest.data - 1;

    struct span host = span_cut(&rest, '/');
    if (host.size == 0 || !url_is_authority(host))
        HTTP_REFUSE(400, "the target's host is not valid");
    head->host = http_range_of(data, host);

    /* An empty path means "/", and the scheme has one to lend. */
    struct span path = {rest.data != NULL ? rest.data - 1 : slash, rest.size + 1};
    head->path = http_range_of(data, path);
    return NULL;
}

static const struct http_error *read_target(struct http_head *head, const char *data)
{
    struct span method = http_span(data, head->method);
    struct span target = http_span(data, head->target);

    if (span_equals(method, SPAN("CONNECT")))
        HTTP_REFUSE(501, "CONNECT is not supported");
    if (target.data[0] == '/')
        return NULL;
    if (!span_equals(target, SPAN("*")))
        return read_absolute_form(head, data);
    if (!span_equals(method, SPAN("OPTIONS")))
        HTTP_REFUSE(400, "only OPTIONS may have * as its target");
    return NULL;
}

/* How many of the first bytes could be in a path or, with `in_query`, a query. */
static size_t target_run(struct span text, bool in_query)
{
    size_t count = 0;

    while (count < text.size && (uint8_t)text.data[count] > ' ' && text.data[count] != '#' &&
           (in_query || text.data[count] != '?'))
        count++;
    return count;
}

/* Marks the target that `rest` starts with, and returns what follows it. */
static struct span mark_target(struct http_head *head, const char *data, struct span rest)
{
    struct span path = {rest.data, target_run(rest, false)};
    struct span query = span_after(rest, path.size);

    if (span_starts_with(query, SPAN("?")))
        query = span_after(query, 1);
    query.size = target_run(query, true);

    head->path = http_range_of(data, path);
    head->query = http_range_of(data, query);
    head->target = http_range_of(data, span_between(path.data, query.data + query.size));
    return span_after(rest, head->target.size);
}

const struct http_error *http_request_line_read(struct http_head *head, const char *data,
                                                struct span line)
{
    struct span method = {line.data, ascii_run(line, ASCII_TOKEN)};

    if (method.size == 0 || method.size == line.size || line.data[method.size] != ' ')
        HTTP_REFUSE(400, "the request line does not start with a method and a space");
    head->method = http_range_of(data, method);
    head->is_head = span_equals(method, SPAN("HEAD"));

    struct span rest = mark_target(head, data, span_after(line, method.size + 1));
    if (rest.size > 0 && rest.data[0] != ' ')
        HTTP_REFUSE(400, "the target contains a tab or a #");
    if (head->target.size == 0)
        HTTP_REFUSE(400, "the request line has no target");

    const struct http_error *error = read_version(head, span_after(rest, rest.size > 0));
    if (error != NULL && span_equals(method, SPAN("PROXY")))
        HTTP_REFUSE(400, HTTP_STRAY_PROXY_CAUSE);
    return error != NULL ? error : read_target(head, data);
}
