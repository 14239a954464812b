/* tpoold_test.h: an embedded server whose loop runs on the caller's thread, with a wire in place of
 * listeners. The wire is its own client: it takes a request from a struct, and keeps the reply in
 * another. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tpoold_test.h>

#include "server/config/value.h"
#include "server/embed.h"
#include "server/exchange/exchange.h"

struct kept_reply {
    tpoold_test_reply_t reply;
    struct buffer body;
    struct buffer fields; /* of the head, and then the trailers */
    struct buffer values; /* the same, with a NUL after each value */
};

struct tpoold_test {
    struct embedded embedded;
    struct exchange_wire wire;
    struct peer peer;
    uint64_t count;  /* of requests */
    bool is_in_hand; /* the last has yet to be released */
    struct kept_reply kept;
};

/* ---- The server ---- */

/* tpoold_test_send looks at the exchange after every pass. */
static void wake(struct exchange *exchange)
{
    (void)exchange;
}

static void release(struct exchange *exchange)
{
    CONTAINER_OF(exchange->wire, tpoold_test_t, wire)->is_in_hand = false;
}

static int start(tpoold_test_t *test, const tpoold_module_t *module, const char *const *flags,
                 struct error *error)
{
    struct config *config = embed_load(module, flags, error);
    if (config == NULL)
        return -1;

    for (enum listener_kind kind = 0; kind < LISTENER_KINDS; kind++)
        value_clear(config, options_find(listener_kind_name(kind)));
    if (embed_open(&test->embedded, config, error) != 0)
        return -1;

    test->wire =
        (struct exchange_wire){.size = sizeof(struct exchange), .wake = wake, .release = release};
    test->peer.connection_id = 1;
    test->peer.address.v4 =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    loop_add_wire(test->embedded.single.worker.loop, &test->wire);
    return 0;
}

tpoold_test_t *tpoold_test_start(const tpoold_module_t *module, const char *const *flags)
{
    struct error error = {"out of memory"};
    tpoold_test_t *test = calloc(1, sizeof(*test));

    if (test != NULL && start(test, module, flags, &error) == 0)
        return test;
    tpoold_test_stop(test);
    (void)fprintf(stderr, "tpoold: %s\n", error_line(&error));
    return NULL;
}

static void free_reply(struct kept_reply *kept)
{
    buffer_free(&kept->body);
    buffer_free(&kept->fields);
    buffer_free(&kept->values);
}

void tpoold_test_stop(tpoold_test_t *test)
{
    if (test == NULL)
        return;
    embed_close(&test->embedded);
    free_reply(&test->kept);
    free(test);
}

static bool pass(tpoold_test_t *test)
{
    return loop_pass(test->embedded.single.worker.loop) == 0;
}

/* ---- A request ---- */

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
static bool take_output(struct kept_reply *kept, struct exchange *exchange, size_t leave_after)
{
    const struct reply *output = exchange_output(exchange);

    if (output->has_head) {
        kept->reply.status = output->status;
        buffer_append(&kept->fields, output->headers.data, output->headers.size);
        if (output->length >= 0)
            append_length(&kept->fields, (uint64_t)output->length);
    }
    buffer_append(&kept->body, output->body.data, output->body.size);
    buffer_append(&kept->body, output->borrowed.data, output->borrowed.size);
    if (output->has_head || reply_size(output) > 0)
        exchange_sent(exchange, reply_size(output));

    kept->reply.is_whole = reply_is_whole(output);
    if (kept->reply.is_whole)
        buffer_append(&kept->fields, output->trailers.data, output->trailers.size);
    if (reply_is_websocket(output) ||
        (!output->is_last && leave_after != 0 && kept->body.size >= leave_after))
        return false;
    exchange_written(exchange);
    return !kept->body.failed;
}

static void converse(tpoold_test_t *test, struct exchange *exchange,
                     const tpoold_test_request_t *request)
{
    struct span body = body_of(request);

    receive_head(exchange, request);
    while (!exchange_is_done(exchange)) {
        if (exchange_output(exchange) != NULL) {
            if (!take_output(&test->kept, exchange, request->leave_after))
                break;
        } else if (exchange_is_ready(exchange)) {
            exchange_submit(exchange);
        } else if (!give_body(exchange, &body, request->piece_size) && !pass(test)) {
            break;
        }
    }
}

static bool finish_reply(struct kept_reply *kept)
{
    kept->reply.body_size = kept->body.size;
    buffer_append(&kept->body, "", 1);
    kept->reply.body = kept->body.data;

    buffer_append(&kept->fields, "\r\n", 2);
    buffer_append(&kept->values, kept->fields.data, kept->fields.size);
    if (kept->body.failed || kept->fields.failed || kept->values.failed)
        return false;

    struct span lines = buffer_span(&kept->fields);
    for (struct http_field field; http_field_next(&lines, &field);)
        kept->values.data[field.value.data + field.value.size - kept->fields.data] = '\0';
    return true;
}

const tpoold_test_reply_t *tpoold_test_send(tpoold_test_t *test,
                                            const tpoold_test_request_t *request)
{
    struct exchange *exchange = exchange_open(&test->wire, &test->peer, ++test->count);
    if (exchange == NULL)
        return NULL;

    /* The request may quote the last reply, so that is freed only afterwards. */
    struct kept_reply last = test->kept;
    log_t *callers_log = report_to(test->embedded.log);
    test->kept = (struct kept_reply){0};
    test->is_in_hand = true;
    converse(test, exchange, request);
    free_reply(&last);

    exchange_detach(exchange);
    while (test->is_in_hand && pass(test))
        continue;
    report_to(callers_log);
    return finish_reply(&test->kept) ? &test->kept.reply : NULL;
}

const tpoold_test_reply_t *tpoold_test_get(tpoold_test_t *test, const char *target)
{
    return tpoold_test_send(test, &(tpoold_test_request_t){.target = target});
}

const char *tpoold_test_header(const tpoold_test_reply_t *reply, const char *name)
{
    const struct kept_reply *kept = CONTAINER_OF(reply, struct kept_reply, reply);
    struct span value = http_field_first(buffer_span(&kept->fields), span_of(name));

    return value.data != NULL ? kept->values.data + (value.data - kept->fields.data) : NULL;
}
