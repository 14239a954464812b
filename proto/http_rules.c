/* Field lines, and the rules for the six fields that frame a request or steer its connection.
 * Whatever two parsers might frame differently is refused (RFC 9112, 6.3 and 11.2). */
#include "proto/ascii.h"
#include "proto/http_parse.h"
#include "proto/url.h"

static const struct http_error *read_host(struct http_head *head, const char *data,
                                          struct span value)
{
    if (head->seen & HTTP_SEEN_HOST)
        HTTP_REFUSE(400, "Host is repeated");
    if (!url_is_authority(value))
        HTTP_REFUSE(400, "Host is not a valid host and port");
    head->seen |= HTTP_SEEN_HOST;
    if (head->host.size == 0)
        head->host = http_range_of(data, value);
    return NULL;
}

static const struct http_error *read_length(struct http_head *head, struct span value)
{
    uint64_t length;

    if (!span_to_number(value, &length))
        HTTP_REFUSE(400, "Content-Length is not plain digits, or overflows");
    if ((head->seen & HTTP_SEEN_LENGTH) && length != head->content_length)
        HTTP_REFUSE(400, "Content-Length is repeated with another value");
    head->seen |= HTTP_SEEN_LENGTH;
    head->content_length = length;
    return NULL;
}

static const struct http_error *read_codings(struct http_head *head, struct span list)
{
    struct span coding;

    if (!span_next_item(&list, ',', &coding))
        HTTP_REFUSE(400, "Transfer-Encoding is empty");
    head->seen |= HTTP_SEEN_CODING;
    do {
        if (head->chunked)
            HTTP_REFUSE(400, "chunked is not the last transfer coding");
        head->chunked = span_equals_nocase(coding, SPAN("chunked"));
        if (!head->chunked)
            head->seen |= HTTP_SEEN_UNKNOWN_CODING;
    } while (span_next_item(&list, ',', &coding));
    return NULL;
}

static const struct http_error *read_expectations(struct http_head *head, struct span list)
{
    struct span expectation;

    while (span_next_item(&list, ',', &expectation)) {
        if (!span_equals_nocase(expectation, SPAN("100-continue")))
            HTTP_REFUSE(417, "the only expectation supported is 100-continue");
        head->expects_continue = head->minor_version > 0;
    }
    return NULL;
}

static void read_connection(struct http_head *head, struct span list)
{
    struct span option;

    while (span_next_item(&list, ',', &option)) {
        if (span_equals_nocase(option, SPAN("close")))
            head->seen |= HTTP_SEEN_CLOSE;
        else if (span_equals_nocase(option, SPAN("keep-alive")))
            head->seen |= HTTP_SEEN_KEEP_ALIVE;
        else if (span_equals_nocase(option, SPAN("upgrade")))
            head->seen |= HTTP_SEEN_UPGRADE;
    }
}

static void read_upgrade(struct http_head *head, struct span list)
{
    struct span protocol;

    while (span_next_item(&list, ',', &protocol)) {
        if (span_equals_nocase(protocol, SPAN("websocket")))
            head->seen |= HTTP_SEEN_WEBSOCKET;
    }
}

/* `stop` is the first byte that cannot be in a name. */
static const struct http_error *refuse_name(struct span line, size_t stop)
{
    if (ascii_is_blank(line.data[0]))
        HTTP_REFUSE(400, "a header line is folded, or starts with a space");
    if (line.data[0] == ':')
        HTTP_REFUSE(400, "a header name is empty");
    if (memchr(line.data, ':', line.size) == NULL)
        HTTP_REFUSE(400, "a header line has no colon");
    if (ascii_is_blank(line.data[stop]))
        HTTP_REFUSE(400, "a header has a space before its colon");
    HTTP_REFUSE(400, "a header name contains a character that is not allowed");
}

/* Quicker than span_equals_nocase, and as right between a token and lower-case letters or '-'. */
static inline bool is_named(struct span token, struct span lower)
{
    if (token.size != lower.size)
        return false;
    for (size_t i = 0; i < lower.size; i++) {
        if ((token.data[i] | 0x20) != lower.data[i])
            return false;
    }
    return true;
}

static inline const struct http_error *apply_rules(struct http_head *head, const char *data,
                                                   struct span name, struct span value)
{
    if (is_named(name, SPAN("host")))
        return read_host(head, data, span_trim(value));
    if (is_named(name, SPAN("content-length")))
        return read_length(head, span_trim(value));
    if (is_named(name, SPAN("transfer-encoding")))
        return read_codings(head, value);
    if (is_named(name, SPAN("expect")))
        return read_expectations(head, value);
    if (is_named(name, SPAN("connection")))
        read_connection(head, value);
    else if (is_named(name, SPAN("upgrade")))
        read_upgrade(head, value);
    return NULL;
}

const struct http_error *http_rules_read_field(struct http_head *head, const char *data,
                                               struct span line)
{
    struct span name = {line.data, ascii_run(line, ASCII_TOKEN)};

    if (name.size == 0 || name.size == line.size || line.data[name.size] != ':')
        return refuse_name(line, name.size);
    return apply_rules(head, data, name, span_after(line, name.size + 1));
}

void http_head_take_field(struct http_head *head, const char *data, struct span name,
                          struct span value)
{
    if (head->error == NULL)
        head->error = apply_rules(head, data, name, value);
}

static const struct http_error *check_codings(const struct http_head *head)
{
    if (head->seen & HTTP_SEEN_LENGTH)
        HTTP_REFUSE(400, "Content-Length and Transfer-Encoding are both present");
    if (head->minor_version == 0)
        HTTP_REFUSE(400, "HTTP/1.0 has no Transfer-Encoding");
    if (head->seen & HTTP_SEEN_UNKNOWN_CODING)
        HTTP_REFUSE(501, "the only transfer coding supported is chunked");
    return NULL;
}

const struct http_error *http_rules_finish(struct http_head *head)
{
    if (head->minor_version > 0 && !(head->seen & HTTP_SEEN_HOST))
        HTTP_REFUSE(400, "Host is missing, and HTTP/1.1 requires it");
    head->keep_alive = !(head->seen & HTTP_SEEN_CLOSE) &&
                       (head->minor_version > 0 || (head->seen & HTTP_SEEN_KEEP_ALIVE));
    head->asks_for_websocket =
        (head->seen & HTTP_SEEN_UPGRADE) && (head->seen & HTTP_SEEN_WEBSOCKET);
    return head->seen & HTTP_SEEN_CODING ? check_codings(head) : NULL;
}
