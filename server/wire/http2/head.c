/* A stream's header blocks. Its first is written out as the text of an HTTP/1 head and judged by
 * that parser's rules, so that both protocols have one set, and handlers see no difference. */
#include "server/wire/http2/session.h"

#include "proto/http_reply.h"
#include "server/base/clock.h"

#define PARSED_VERSION " HTTP/1.1\r\n"
#define SHOWN_VERSION " HTTP/2.0\r\n"
#define HOST_NAME "host"
#define TIMEOUT_NAME "grpc-timeout"

/* `head_bytes` starts with the values of the pseudo-fields, which come in any order. */
static size_t text_offset(const struct http2_block *block)
{
    return (size_t)block->method.size + block->path.size + block->authority.size;
}

static void add_pseudo_field(struct http2_block *block, struct span name, struct span value)
{
    struct buffer *bytes = &block->stream->exchange.head_bytes;
    struct http_range range = {(uint32_t)bytes->size, (uint32_t)value.size};

    if (span_equals(name, SPAN(":method")))
        block->method = range;
    else if (span_equals(name, SPAN(":path")))
        block->path = range;
    else if (span_equals(name, SPAN(":authority")))
        block->authority = range;
    else
        return;
    buffer_append(bytes, value.data, value.size);
}

static inline void add_line(struct http2_block *block, struct span name, struct span value)
{
    struct buffer *bytes = &block->stream->exchange.head_bytes;
    char *out = buffer_reserve(bytes, name.size + value.size + strlen(": \r\n"));
    if (out == NULL)
        return;

    char *value_at = span_put(span_put(out, name), SPAN(": "));
    out = span_put(span_put(value_at, value), SPAN("\r\n"));
    bytes->size = (size_t)(out - bytes->data);
    http_head_take_field(&block->parsed, bytes->data + text_offset(block), name,
                         (struct span){value_at, value.size});
}

static void add_request_line(struct http2_block *block)
{
    struct buffer *bytes = &block->stream->exchange.head_bytes;
    struct http_range target = block->path.size > 0 ? block->path : block->authority; /* CONNECT */
    char *text = buffer_reserve(bytes, text_offset(block) + target.size +
                                           sizeof(PARSED_VERSION HOST_NAME ": \r\n"));

    block->has_request_line = true;
    if (bytes->failed)
        return;

    char *out = span_put(span_put(text, http_span(bytes->data, block->method)), SPAN(" "));
    out = span_put(span_put(out, http_span(bytes->data, target)), SPAN(PARSED_VERSION));
    bytes->size = (size_t)(out - bytes->data);
    http_head_take_request_line(&block->parsed, text, (size_t)(out - text), block->max_size);

    /* Its room is reserved, so the value does not move. */
    if (block->authority.size > 0)
        add_line(block, SPAN(HOST_NAME), http_span(bytes->data, block->authority));
}

/* Cookies arrive as separate fields, and must be joined (RFC 9113, 8.2.3). */
static void add_cookie(struct buffer *cookies, struct span value)
{
    if (cookies->size > 0)
        buffer_append_text(cookies, "; ");
    buffer_append(cookies, value.data, value.size);
}

/* A head stops growing once it is too long, which is found at its end. */
void http2_head_add(struct http2_block *block, struct span name, struct span value)
{
    struct exchange *exchange = &block->stream->exchange;
    struct buffer *bytes = &exchange->head_bytes;

    if (name.data[0] == ':') {
        add_pseudo_field(block, name, value);
        return;
    }
    if (!block->has_request_line)
        add_request_line(block);
    if (bytes->failed || bytes->size - text_offset(block) + exchange->framed.size > block->max_size)
        return;

    if (span_equals(name, SPAN("content-type")))
        block->stream->is_grpc = grpc_is_content_type(value);
    block->has_timeout |= span_equals(name, SPAN(TIMEOUT_NAME));
    if (span_equals(name, SPAN("cookie")))
        add_cookie(&exchange->framed, value);
    else if (!span_equals(name, SPAN(HOST_NAME)) ||
             !span_equals_nocase(value, http_span(bytes->data, block->authority)))
        add_line(block, name, value);
}

void http2_trailer_add(struct http2_block *block, struct span name, struct span value)
{
    static const struct exchange_refusal too_large = {REFUSAL_TOO_LARGE, 431,
                                                      "the trailers are larger than --max-header"};
    struct exchange *exchange = &block->stream->exchange;
    const struct span parts[] = {name, SPAN(": "), value, SPAN("\r\n")};

    if (block->size > block->max_size)
        exchange_refuse(exchange, too_large);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        exchange_add_trailers(exchange, parts[i]);
}

static bool end_text(struct http2_block *block)
{
    struct exchange *exchange = &block->stream->exchange;

    if (!block->has_request_line)
        add_request_line(block);
    if (exchange->framed.size > 0)
        add_line(block, SPAN("cookie"), buffer_span(&exchange->framed));
    buffer_append_text(&exchange->head_bytes, "\r\n");
    return !exchange->head_bytes.failed && !exchange->framed.failed;
}

static void read_deadline(struct http2_stream *stream)
{
    static const struct exchange_refusal malformed = {
        REFUSAL_BAD_REQUEST, 400, "grpc-timeout is not up to eight digits and a unit"};
    struct span text = head_find(exchange_head(&stream->exchange), SPAN(TIMEOUT_NAME));
    uint64_t timeout_ns = 0;

    if (grpc_parse_timeout(text, &timeout_ns))
        stream->deadline_ns = clock_now_ns() + timeout_ns;
    else
        exchange_refuse(&stream->exchange, malformed);
}

void http2_head_finish(struct http2_block *block, bool has_body)
{
    struct http2_stream *stream = block->stream;
    struct exchange *exchange = &stream->exchange;
    struct head *head = exchange_head(exchange);
    struct http_head *parsed = &block->parsed;

    if (!end_text(block)) {
        exchange_refuse(exchange, exchange_no_memory);
        return;
    }

    char *text = exchange->head_bytes.data + text_offset(block);
    size_t size = exchange->head_bytes.size - text_offset(block);
    if (http_head_take_end(parsed, size, block->max_size) != HTTP_DONE) {
        head_name(head, parsed, text);
        exchange_refuse(exchange, exchange_refusal_for(parsed->error));
        return;
    }

    span_put(text + parsed->target.offset + parsed->target.size, SPAN(SHOWN_VERSION));
    head_describe(head, parsed, text);
    head->protocol = "HTTP/2";
    if (has_body && head->length == 0)
        head->length = HEAD_LENGTH_UNKNOWN;
    stream->owes_continue = head->expects_continue;
    exchange_set_head(exchange);
    if (stream->is_grpc) {
        exchange_note_call(exchange);
        http2_session_of(stream)->has_called = true;
    }
    if (stream->is_grpc && block->has_timeout)
        read_deadline(stream);
    if (!exchange_is_refused(exchange))
        exchange_admit(exchange);
}
