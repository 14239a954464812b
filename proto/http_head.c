/* Cuts a head into lines, and judges each line once it is whole. The usual bytes of a name, a
 * target or a host are passed sixteen at a time, and the rest one by one. */
#include "proto/http_head.h"

#include <sys/param.h>

#include "proto/ascii.h"
#include "proto/url.h"

#define STRAY_PROXY_CAUSE "a PROXY header was sent where a request was expected"

/* Bits of http_head.seen. */
enum {
    SEEN_HOST = 1 << 0,
    SEEN_LENGTH = 1 << 1,
    SEEN_CODING = 1 << 2,
    SEEN_UNKNOWN_CODING = 1 << 3,
    SEEN_CLOSE = 1 << 4,
    SEEN_KEEP_ALIVE = 1 << 5,
    SEEN_UPGRADE = 1 << 6, /* in Connection */
    SEEN_WEBSOCKET = 1 << 7,
};

static inline struct http_range range_of(const char *data, struct span span)
{
    return (struct http_range){(uint32_t)(span.data - data), (uint32_t)span.size};
}

/* The bytes that may be read. A search may look past the end of its line, as far as `end`. */
struct input {
    const char *data;
    const char *end;
};

static inline vector_t ends_usual_name(vector_t bytes)
{
    return ~(vector_within(bytes | 0x20, 'a', 'z') | (bytes == '-'));
}

/* The token that a whole line starts with, of which all before `from` is known. The line's end
 * stops it, as that is no part of one. */
static inline struct span take_token(struct span line, const char *from)
{
    while (ascii_is(*from, ASCII_TOKEN))
        from++;
    return span_between(line.data, from);
}

/* ---- The request line: method SP target SP version (RFC 9112, 3) ---- */

static inline const struct http_error *read_version(struct http_head *head, struct span version)
{
    if (span_equals(version, SPAN("HTTP/1.1"))) {
        head->minor_version = 1;
        return NULL;
    }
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

static RARE const struct http_error *read_absolute_form(struct http_head *head, const char *data)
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
    head->host = range_of(data, host);

    /* An empty path means "/", and the scheme has one to lend. */
    struct span path = {rest.data != NULL ? rest.data - 1 : slash, rest.size + 1};
    head->path = range_of(data, path);
    return NULL;
}

static ALWAYS_INLINE const struct http_error *read_target(struct http_head *head, const char *data,
                                                          struct span method, struct span target)
{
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

static inline vector_t ends_query(vector_t bytes)
{
    return vector_within(bytes, 0, ' ') | (bytes == '#');
}

static inline vector_t ends_path(vector_t bytes)
{
    return ends_query(bytes) | (bytes == '?');
}

/* Marks the target at `start`, in a whole line, and returns it. */
static ALWAYS_INLINE struct span mark_target(struct http_head *head, struct input input,
                                             const char *start)
{
    const char *end = vector_seek(start, input.end, ends_path);
    const char *query = end;

    head->path = range_of(input.data, span_between(start, end));
    if (*end == '?')
        end = vector_seek(++query, input.end, ends_query);
    head->query = range_of(input.data, span_between(query, end));
    head->target = range_of(input.data, span_between(start, end));
    return span_between(start, end);
}

/* This and read_field take a line that is not empty, has no control character, and is followed in
 * the input by its end. */
static ALWAYS_INLINE const struct http_error *
read_request_line(struct http_head *head, struct input input, struct span line)
{
    struct span method = take_token(line, line.data);

    if (method.size == 0 || line.data[method.size] != ' ')
        HTTP_REFUSE(400, "the request line does not start with a method and a space");
    head->method = range_of(input.data, method);
    head->is_head = span_equals(method, SPAN("HEAD"));

    struct span target = mark_target(head, input, line.data + method.size + 1);
    struct span rest = span_between(target.data + target.size, line.data + line.size);
    if (rest.size > 0 && !span_take_prefix(&rest, SPAN(" ")))
        HTTP_REFUSE(400, "the target contains a tab or a #");
    if (target.size == 0)
        HTTP_REFUSE(400, "the request line has no target");

    const struct http_error *error = read_version(head, rest);
    if (error != NULL && span_equals(method, SPAN("PROXY")))
        HTTP_REFUSE(400, STRAY_PROXY_CAUSE);
    return error != NULL ? error : read_target(head, input.data, method, target);
}

/* ---- Field lines, and the rules for the six that frame a request or steer its connection.
 * Whatever two parsers might frame differently is refused (RFC 9112, 6.3 and 11.2). ---- */

static inline vector_t ends_usual_host(vector_t bytes)
{
    return ends_usual_name(bytes) & ~vector_within(bytes, '0', '9') & (bytes != '.');
}

static inline vector_t ends_number(vector_t bytes)
{
    return ~vector_within(bytes, '0', '9');
}

/* Letters, digits, dots and hyphens, and perhaps a port. */
static ALWAYS_INLINE bool is_usual_host(struct input input, struct span value)
{
    const char *at = vector_seek(value.data, input.end, ends_usual_host);
    const char *end = value.data + value.size;

    return at > value.data &&
           (at == end || (*at == ':' && vector_seek(at + 1, input.end, ends_number) == end));
}

static ALWAYS_INLINE const struct http_error *read_host(struct http_head *head, struct input input,
                                                        struct span value)
{
    if (head->seen & SEEN_HOST)
        HTTP_REFUSE(400, "Host is repeated");
    if (!is_usual_host(input, value)) {
        value = span_trim(value);
        if (!url_is_authority(value))
            HTTP_REFUSE(400, "Host is not a valid host and port");
    }
    head->seen |= SEEN_HOST;
    if (head->host.size == 0)
        head->host = range_of(input.data, value);
    return NULL;
}

static NEVER_INLINE const struct http_error *read_length(struct http_head *head, struct span value)
{
    uint64_t length;

    if (!span_to_number(value, &length))
        HTTP_REFUSE(400, "Content-Length is not plain digits, or overflows");
    if ((head->seen & SEEN_LENGTH) && length != head->content_length)
        HTTP_REFUSE(400, "Content-Length is repeated with another value");
    head->seen |= SEEN_LENGTH;
    head->content_length = length;
    return NULL;
}

static NEVER_INLINE const struct http_error *read_codings(struct http_head *head, struct span list)
{
    struct span coding;

    if (!span_next_item(&list, ',', &coding))
        HTTP_REFUSE(400, "Transfer-Encoding is empty");
    head->seen |= SEEN_CODING;
    do {
        if (head->chunked)
            HTTP_REFUSE(400, "chunked is not the last transfer coding");
        head->chunked = span_equals_nocase(coding, SPAN("chunked"));
        if (!head->chunked)
            head->seen |= SEEN_UNKNOWN_CODING;
    } while (span_next_item(&list, ',', &coding));
    return NULL;
}

static NEVER_INLINE const struct http_error *read_expectations(struct http_head *head,
                                                               struct span list)
{
    struct span expectation;

    while (span_next_item(&list, ',', &expectation)) {
        if (!span_equals_nocase(expectation, SPAN("100-continue")))
            HTTP_REFUSE(417, "the only expectation supported is 100-continue");
        head->expects_continue = head->minor_version > 0;
    }
    return NULL;
}

static NEVER_INLINE void read_connection(struct http_head *head, struct span list)
{
    struct span option;

    while (span_next_item(&list, ',', &option)) {
        if (span_equals_nocase(option, SPAN("close")))
            head->seen |= SEEN_CLOSE;
        else if (span_equals_nocase(option, SPAN("keep-alive")))
            head->seen |= SEEN_KEEP_ALIVE;
        else if (span_equals_nocase(option, SPAN("upgrade")))
            head->seen |= SEEN_UPGRADE;
    }
}

static NEVER_INLINE void read_upgrade(struct http_head *head, struct span list)
{
    struct span protocol;

    while (span_next_item(&list, ',', &protocol)) {
        if (span_equals_nocase(protocol, SPAN("websocket")))
            head->seen |= SEEN_WEBSOCKET;
    }
}

/* `stop` is the first byte that cannot be in a name. */
static RARE const struct http_error *refuse_name(struct span line, size_t stop)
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

/* Quicker than span_equals_nocase, and as right between a token and four or more lower-case letters
 * or hyphens. */
static ALWAYS_INLINE bool is_named(struct span token, struct span lower)
{
    if (token.size != lower.size)
        return false;
    for (size_t i = 0; i < lower.size; i += sizeof(uint32_t)) {
        size_t at = MIN(i, lower.size - sizeof(uint32_t));
        uint32_t given, wanted;

        memcpy(&given, token.data + at, sizeof(given));
        memcpy(&wanted, lower.data + at, sizeof(wanted));
        if ((given | 0x20202020) != wanted)
            return false;
    }
    return true;
}

static ALWAYS_INLINE const struct http_error *
apply_rules(struct http_head *head, struct input input, struct span name, struct span value)
{
    if (is_named(name, SPAN("host")))
        return read_host(head, input, value);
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

static ALWAYS_INLINE const struct http_error *read_field(struct http_head *head, struct input input,
                                                         struct span line)
{
    struct span name = take_token(line, vector_seek(line.data, input.end, ends_usual_name));
    const char *colon = line.data + name.size;

    if (name.size == 0 || *colon != ':')
        return refuse_name(line, name.size);
    return apply_rules(head, input, name,
                       span_between(colon + 1 + (colon[1] == ' '), line.data + line.size));
}

static const struct http_error *check_codings(const struct http_head *head)
{
    if (head->seen & SEEN_LENGTH)
        HTTP_REFUSE(400, "Content-Length and Transfer-Encoding are both present");
    if (head->minor_version == 0)
        HTTP_REFUSE(400, "HTTP/1.0 has no Transfer-Encoding");
    if (head->seen & SEEN_UNKNOWN_CODING)
        HTTP_REFUSE(501, "the only transfer coding supported is chunked");
    return NULL;
}

/* Judges the fields together, once all are read. */
static inline const struct http_error *read_end(struct http_head *head)
{
    if (head->minor_version > 0 && !(head->seen & SEEN_HOST))
        HTTP_REFUSE(400, "Host is missing, and HTTP/1.1 requires it");
    head->keep_alive =
        !(head->seen & SEEN_CLOSE) && (head->minor_version > 0 || (head->seen & SEEN_KEEP_ALIVE));
    head->asks_for_websocket = (head->seen & SEEN_UPGRADE) && (head->seen & SEEN_WEBSOCKET);
    return head->seen & SEEN_CODING ? check_codings(head) : NULL;
}

/* ---- Lines ---- */

enum {
    TLS_HANDSHAKE_RECORD = 0x16
};

/* `before` is all that came before the offending byte. */
static RARE const struct http_error *refuse_control(struct span before, char byte)
{
    if (byte == TLS_HANDSHAKE_RECORD && before.size == 0)
        HTTP_REFUSE(400, "a TLS handshake was sent to a plain HTTP port");
    if (byte == '\0' && span_equals(before, SPAN("\r\n\r\n")))
        HTTP_REFUSE(400, STRAY_PROXY_CAUSE);
    if (byte == '\0')
        HTTP_REFUSE(400, "the request head contains a NUL");
    if (byte == '\r')
        HTTP_REFUSE(400, "the request head contains a CR without an LF");
    HTTP_REFUSE(400, "the request head contains a control character");
}

static const struct http_error *refuse_size(const struct http_head *head)
{
    if (head->fields == 0)
        HTTP_REFUSE(414, "the request line is over the size limit");
    HTTP_REFUSE(431, "the request head is over the size limit");
}

static enum http_result fail(struct http_head *head, const struct http_error *error)
{
    head->error = error;
    return HTTP_BAD;
}

/* Control characters and tabs, and all that is not ASCII. DEL wraps round to join the latter. */
static inline vector_t ends_usual_text(vector_t bytes)
{
    return (vector_t)((vector_unsigned_t)bytes + 1) <= ' ';
}

/* Where the line at `start` ends, given that it does not before `from`. NULL as for next_line. */
static NEVER_INLINE const char *find_line_end(struct http_head *head, struct input input,
                                              const char *start, const char *from)
{
    const char *stop = vector_seek(from, input.end, ascii_controls);
    const char *lf = stop < input.end && *stop == '\r' ? stop + 1 : stop;

    if (lf < input.end && *lf == '\n')
        return stop;
    head->size = (uint32_t)(start - input.data);
    head->scanned = (uint32_t)(stop - input.data);
    if (lf < input.end)
        head->error = refuse_control(span_between(input.data, stop), *stop);
    return NULL;
}

static inline bool is_crlf(struct input input, const char *at)
{
    return input.end - at >= 2 && memcmp(at, "\r\n", 2) == 0;
}

/* Gives the line at `start`, of which all before `from` has been searched, and returns where the
 * next begins. NULL if it is not whole, or is bad: head->error says which. */
static ALWAYS_INLINE const char *next_line(struct http_head *head, struct input input,
                                           const char *start, const char *from, struct span *line)
{
    const char *stop = is_crlf(input, from) ? from : vector_seek(from, input.end, ends_usual_text);

    if (LIKELY(is_crlf(input, stop))) {
        *line = span_between(start, stop);
        return stop + 2;
    }
    if ((stop = find_line_end(head, input, start, stop)) == NULL)
        return NULL;
    *line = span_between(start, stop);
    return stop + (*stop == '\r' ? 2 : 1);
}

/* Returns the end of the last line that it judged, or NULL as next_line does. */
static ALWAYS_INLINE const char *read_lines(struct http_head *head, struct input input)
{
    const struct http_error *error = NULL;
    struct span line = {NULL, 0};
    const char *next =
        next_line(head, input, input.data + head->size, input.data + head->scanned, &line);

    while (next != NULL && head->fields == 0) {
        if (line.size == 0) {
            head->start = (uint32_t)(next - input.data); /* RFC 9112, 2.2: they may come first */
        } else {
            head->fields = (uint32_t)(next - input.data);
            if ((error = read_request_line(head, input, line)) != NULL)
                break;
        }
        next = next_line(head, input, next, next, &line);
    }
    while (error == NULL && next != NULL && line.size > 0 &&
           (error = read_field(head, input, line)) == NULL)
        next = next_line(head, input, next, next, &line);
    if (next != NULL)
        head->error = error != NULL ? error : read_end(head);
    return next;
}

enum http_result http_head_parse(struct http_head *head, const char *data, size_t size,
                                 size_t max_bytes)
{
    size_t limit = MIN(max_bytes, UINT32_MAX);
    const char *end =
        size > 0 ? read_lines(head, (struct input){data, data + MIN(size, limit)}) : NULL;

    if (end != NULL)
        head->size = (uint32_t)(end - data);
    if (head->error != NULL)
        return HTTP_BAD;
    if (end != NULL)
        return HTTP_DONE;
    return size >= limit ? fail(head, refuse_size(head)) : HTTP_MORE;
}

void http_head_take_request_line(struct http_head *head, const char *data, size_t size,
                                 size_t max_bytes)
{
    if (size > max_bytes || size > UINT32_MAX) {
        head->error = refuse_size(head);
        return;
    }
    head->error = read_request_line(head, (struct input){data, data + size},
                                    (struct span){data, size - strlen("\r\n")});
    head->fields = (uint32_t)size;
}

void http_head_take_field(struct http_head *head, const char *data, struct span name,
                          struct span value)
{
    if (head->error == NULL)
        head->error = apply_rules(head, (struct input){data, value.data + value.size}, name, value);
}

enum http_result http_head_take_end(struct http_head *head, size_t size, size_t max_bytes)
{
    if (head->error != NULL)
        return HTTP_BAD;
    if (size > max_bytes || size > UINT32_MAX)
        return fail(head, refuse_size(head));
    head->size = (uint32_t)size;
    head->error = read_end(head);
    return head->error == NULL ? HTTP_DONE : HTTP_BAD;
}
