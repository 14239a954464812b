#include "server/test_wire.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

/* test_wire_send looks at the exchange after every pass. */
static void wake(struct exchange *exchange)
{
    (void)exchange;
}

static void release(struct exchange *exchange)
{
    CONTAINER_OF(exchange->wire, struct test_wire, wire)->is_in_hand = false;
}

void test_wire_init(struct test_wire *wire, struct loop *loop)
{
    wire->wire =
        (struct exchange_wire){.size = sizeof(struct exchange), .wake = wake, .release = release};
    wire->loop = loop;
    wire->peer.connection_id = 1;
    wire->peer.address.v4 =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    loop_add_wire(loop, &wire->wire);
}

void test_wire_free(struct test_wire *wire)
{
    buffer_free(&wire->body);
    buffer_free(&wire->fields);
    buffer_free(&wire->values);
}

static struct span body_of(const tpoold_test_request_t *request)
{
    if (request->body != NULL && request->body_size == 0)
        return span_of(request->body);
    return (struct span){request->body, request->body_size};
}

static void append_length(struct buffer *fields, uint64_t length)
{
    char line[sizeof("Content-Length: 18446744073709551615\r\n")];

    (void)snprintf(line, sizeof(line), "Content-Length: %" PRIu64 "\r\n", length);
    buffer_append_text(fields, line);
}

static void write_head(struct buffer *text, const tpoold_test_request_t *request)
{
    const char *usual_method = request->body != NULL ? "POST" : "GET";
    struct span headers = span_of(request->headers != NULL ? request->headers : "");
    bool has_host = false;

    buffer_append_text(text, request->method != NULL ? request->method : usual_method);
    buffer_append_text(text, " ");
    buffer_append_text(text, request->target != NULL ? request->target : "");
    buffer_append_text(text, " HTTP/1.1\r\n");
    for (struct span line; span_next_item(&headers, '\n', &line);) {
        line = span_cut(&(struct span){line.data, line.size}, '\r');
        has_host |= span_starts_with_nocase(line, SPAN("Host:"));
        if (line.size > 0 && buffer_append(text, line.data, line.size))
            buffer_append_text(text, "\r\n");
    }
    if (!has_host)
        buffer_append_text(text, "Host: localhost\r\n");
    if (request->body != NULL && request->piece_size != 0)
        buffer_append_text(text, "Transfer-Encoding: chunked\r\n");
    else if (request->body != NULL)
        append_length(text, body_of(request).size);
    buffer_append_text(text, "\r\n");
}

/* Through HTTP/1's parser, so that a handler sees nothing that the server would have refused. */
static void receive_head(struct exchange *exchange, const tpoold_test_request_t *request)
{
    size_t limit = exchange_service(exchange)->config->max_header_bytes;
    struct buffer *text = &exchange->head_bytes;
    struct http_head parsed = {0};

    write_head(text, request);
    if (text->failed) {
        exchange_refuse(exchange, exchange_no_memory);
    } else if (http_head_parse(&parsed, text->data, text->size, limit) == HTTP_BAD) {
        exchange_refuse(exchange, exchange_refusal_for(parsed.error));
    } else {
        head_describe(exchange_head(exchange), &parsed, text->data);
        exchange_set_head(exchange);
        if (!exchange_is_refused(exchange))
            exchange_admit(exchange);
        if (parsed.content_length == 0 && !parsed.chunked && !exchange_ignores_body(exchange))
            exchange_end_body(exchange);
    }
}

/* Only when it is needed, so that pieces do not run together. Returns whether anything changed. */
static bool give_body(struct exchange *exchange, struct span *rest, size_t piece_size)
{
    if (exchange_ignores_body(exchange) || !exchange_needs_body(exchange))
        return false;
    if (rest->size == 0) {
        exchange_end_body(exchange);
        return true;
    }

    size_t room = exchange_body_space(exchange).iov_len;
    size_t size = MIN(MIN(room, rest->size), piece_size != 0 ? piece_size : SIZE_MAX);
    if (size == 0)
        return exchange_is_refused(exchange);
    exchange_add_body(exchange, (struct span){rest->data, size});
    *rest = span_after(*rest, size);
    if (rest->size == 0 && piece_size == 0 && !exchange_ignores_body(exchange))
        exchange_end_body(exchange);
    return true;
}

/* Returns whether more may follow. */
static bool take_output(struct test_wire *wire, struct exchange *exchange, size_t leave_after)
{
    const struct reply *output = exchange_output(exchange);

    if (output->has_head) {
        wire->reply.status = output->status;
        buffer_append(&wire->fields, output->headers.data, output->headers.size);
        if (output->length >= 0)
            append_length(&wire->fields, (uint64_t)output->length);
    }
    buffer_append(&wire->body, output->body.data, output->body.size);
    buffer_append(&wire->body, output->borrowed.data, output->borrowed.size);
    if (output->has_head || reply_size(output) > 0)
        exchange_sent(exchange, reply_size(output));

    wire->reply.is_whole = reply_is_whole(output);
    if (wire->reply.is_whole)
        buffer_append(&wire->fields, output->trailers.data, output->trailers.size);
    if (reply_is_websocket(output) ||
        (!output->is_last && leave_after != 0 && wire->body.size >= leave_after))
        return false;
    exchange_written(exchange);
    return !wire->body.failed;
}

static void converse(struct test_wire *wire, struct exchange *exchange,
                     const tpoold_test_request_t *request)
{
    struct span body = body_of(request);

    receive_head(exchange, request);
    while (!exchange_is_done(exchange)) {
        if (exchange_output(exchange) != NULL) {
            if (!take_output(wire, exchange, request->leave_after))
                break;
        } else if (exchange_is_ready(exchange)) {
            exchange_submit(exchange);
        } else if (!give_body(exchange, &body, request->piece_size) && loop_pass(wire->loop) != 0) {
            break;
        }
    }
}

static bool finish_reply(struct test_wire *wire)
{
    wire->reply.body_size = wire->body.size;
    buffer_append(&wire->body, "", 1);
    wire->reply.body = wire->body.data;

    buffer_append(&wire->fields, "\r\n", 2);
    buffer_append(&wire->values, wire->fields.data, wire->fields.size);
    if (wire->body.failed || wire->fields.failed || wire->values.failed)
        return false;

    struct span lines = buffer_span(&wire->fields);
    for (struct http_field field; http_field_next(&lines, &field);)
        wire->values.data[field.value.data + field.value.size - wire->fields.data] = '\0';
    return true;
}

const tpoold_test_reply_t *test_wire_send(struct test_wire *wire,
                                          const tpoold_test_request_t *request)
{
    struct exchange *exchange = exchange_open(&wire->wire, &wire->peer, ++wire->count);
    if (exchange == NULL)
        return NULL;

    /* The request may quote the last reply, so that is freed only afterwards. */
    struct test_wire last = *wire;
    wire->body = wire->fields = wire->values = (struct buffer){0};
    wire->reply = (tpoold_test_reply_t){0};
    wire->is_in_hand = true;
    converse(wire, exchange, request);
    test_wire_free(&last);

    exchange_detach(exchange);
    while (wire->is_in_hand && loop_pass(wire->loop) == 0)
        continue;
    return finish_reply(wire) ? &wire->reply : NULL;
}

const char *tpoold_test_header(const tpoold_test_reply_t *reply, const char *name)
{
    const struct test_wire *wire = CONTAINER_OF(reply, struct test_wire, reply);
    struct span value = http_field_first(buffer_span(&wire->fields), span_of(name));

    return value.data != NULL ? wire->values.data + (value.data - wire->fields.data) : NULL;
}
