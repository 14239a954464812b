/* Building a reply. A call after a failure does no harm, as step_run discards the result. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/http_reply.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"

#define SHOWN_BYTES 60 /* of a header's name, in the log */
#define STEP_BYTES ((size_t)256 * 1024)
#define USUAL_TEXT_BYTES 128

static bool head_is_open(tpoold_request_t *request, const char *change)
{
    if (request->state.head_sent && !request->state.cancelled)
        failure_blame(request, MISTAKE_LATE, "%s after the head was sent", change);
    return !request->state.head_sent;
}

void tpoold_set_status(tpoold_request_t *request, int status)
{
    if (status < 200 || status > 599)
        failure_blame(request, MISTAKE_STATUS, "set status %d, outside 200 to 599", status);
    else if (reply_is_websocket(&request->reply))
        failure_blame(request, MISTAKE_STATUS, "set a status on a WebSocket");
    else if (head_is_open(request, "set a status"))
        request->reply.status = status;
}

void tpoold_set_length(tpoold_request_t *request, uint64_t size)
{
    if (size > INT64_MAX)
        failure_blame(request, MISTAKE_LENGTH, "declared a length of %" PRIu64, size);
    else if (head_is_open(request, "declared a length"))
        request->reply.length = (int64_t)size;
}

void tpoold_sandbox(tpoold_request_t *request)
{
    if (!request->state.sandboxed && head_is_open(request, "asked for a sandbox"))
        request->state.sandboxed = true;
}

void tpoold_close(tpoold_request_t *request)
{
    if ((request->input.route->flags & ROUTE_MESSAGE) || head_is_open(request, "asked to close"))
        request->reply.ending = REPLY_CLOSE;
}

static bool is_named(struct span name, struct span wanted)
{
    return name.size == wanted.size && span_equals_nocase(name, wanted);
}

static void take_length(tpoold_request_t *request, struct span value)
{
    uint64_t size = 0;
    int64_t before = request->reply.length;

    if (!span_to_number(value, &size))
        failure_blame(request, MISTAKE_LENGTH, "gave a Content-Length that is not a number");
    else if (before >= 0 && (uint64_t)before != size)
        failure_blame(request, MISTAKE_LENGTH, "declared two different lengths");
    else
        tpoold_set_length(request, size);
}

static void take_connection(tpoold_request_t *request, struct span value)
{
    if (span_equals_nocase(value, SPAN("close")))
        request->reply.ending = REPLY_CLOSE;
    else if (!span_equals_nocase(value, SPAN("keep-alive")))
        failure_blame(request, MISTAKE_FRAMING, "set Connection to neither close nor keep-alive");
}

static void take_header(tpoold_request_t *request, struct span name, struct span value)
{
    if (is_named(name, SPAN("Content-Length"))) {
        take_length(request, span_trim(value));
    } else if (is_named(name, SPAN("Connection"))) {
        take_connection(request, span_trim(value));
    } else if (is_named(name, SPAN("Transfer-Encoding"))) {
        failure_blame(request, MISTAKE_FRAMING, "set Transfer-Encoding, which is the server's job");
    } else {
        request->state.has_type |= is_named(name, SPAN("Content-Type"));
        request->reply.has_date |= is_named(name, SPAN("Date"));
        reply_add_line(&request->reply.headers, name, value);
    }
}

static bool check_field(tpoold_request_t *request, struct span name, struct span value)
{
    int shown = (int)MIN(name.size, SHOWN_BYTES);

    if (!http_is_field_name(name))
        failure_blame(request, MISTAKE_HEADER, "gave the invalid header name \"%.*s\"", shown,
                      name.data);
    else if (!http_is_field_value(value))
        failure_blame(request, MISTAKE_HEADER,
                      "put CR, LF or another control character in the header %.*s", shown,
                      name.data);
    else
        return true;
    return false;
}

void reply_add_header(tpoold_request_t *request, struct span name, struct span value)
{
    if (check_field(request, name, value) && head_is_open(request, "added a header"))
        take_header(request, name, value);
}

static bool check_plain_field(tpoold_request_t *request, struct span name, struct span value)
{
    if (!check_field(request, name, value))
        return false;
    if (!is_named(name, SPAN("Content-Length")) && !is_named(name, SPAN("Connection")) &&
        !is_named(name, SPAN("Transfer-Encoding")))
        return true;
    failure_blame(request, MISTAKE_FRAMING, "put %.*s outside the head", (int)name.size, name.data);
    return false;
}

void reply_interim(tpoold_request_t *request, struct span name, struct span value)
{
    if (check_plain_field(request, name, value) && head_is_open(request, "gave a hint"))
        reply_add_line(&request->reply.hints, name, value);
}

void reply_add_trailer(tpoold_request_t *request, struct span name, struct span value)
{
    if (check_plain_field(request, name, value))
        reply_add_line(&request->reply.trailers, name, value);
}

void tpoold_add_trailer(tpoold_request_t *request, const char *name, const char *value)
{
    if (name == NULL || value == NULL)
        failure_blame(request, MISTAKE_CALL, "passed NULL to tpoold_add_trailer");
    else
        reply_add_trailer(request, span_of(name), span_of(value));
}

static void remove_lines(struct buffer *lines, struct span name)
{
    struct span rest = buffer_span(lines);
    struct http_field field;
    size_t kept = 0;

    while (http_field_next(&rest, &field)) {
        struct span line = span_between(field.name.data, rest.data);
        if (!is_named(field.name, name)) {
            memmove(lines->data + kept, line.data, line.size);
            kept += line.size;
        }
    }
    lines->size = kept;
}

static void remove_header(tpoold_request_t *request, struct span name)
{
    struct reply *reply = &request->reply;

    if (is_named(name, SPAN("Content-Length")))
        reply->length = -1;
    else if (is_named(name, SPAN("Connection")) && reply->ending == REPLY_CLOSE)
        reply->ending = REPLY_WHOLE;
    request->state.has_type &= !is_named(name, SPAN("Content-Type"));
    reply->has_date &= !is_named(name, SPAN("Date"));
    remove_lines(&reply->headers, name);
}

void tpoold_add_header(tpoold_request_t *request, const char *name, const char *value)
{
    if (failure_is_null(request, name, __func__) || failure_is_null(request, value, __func__))
        return;
    if (request->state.has_type && !request->state.head_sent &&
        is_named(span_of(name), SPAN("Content-Type"))) {
        failure_warn(
            request, MISTAKE_TWO_TYPES,
            "added a second Content-Type, which replaces the first; use tpoold_set_header");
        remove_header(request, SPAN("Content-Type"));
    }
    reply_add_header(request, span_of(name), span_of(value));
}

void tpoold_set_header(tpoold_request_t *request, const char *name, const char *value)
{
    if (name == NULL) {
        failure_blame(request, MISTAKE_CALL, "passed a NULL name to tpoold_set_header");
    } else if (head_is_open(request, "set a header")) {
        remove_header(request, span_of(name));
        if (value != NULL)
            reply_add_header(request, span_of(name), span_of(value));
    }
}

struct buffer *reply_body_in_general(tpoold_request_t *request)
{
    struct reply *reply = &request->reply;

    if (reply_is_websocket(reply)) {
        failure_blame(request, MISTAKE_CALL, "wrote a body on a WebSocket, which takes messages");
        return &reply->trailers; /* which it never sends */
    }
    reply_copy_borrowed(reply);
    return &reply->body;
}

size_t reply_step_bytes(const tpoold_request_t *request)
{
    const struct buffer *body = &request->reply.body;
    bool has_room = budget_used(body->budget) + STEP_BYTES <= budget_limit(body->budget) / 2;

    return has_room ? STEP_BYTES : MAX(MIN(body->capacity, STEP_BYTES), BUDGET_SMALL_BYTES);
}

void tpoold_write(tpoold_request_t *request, const void *data, size_t size)
{
    if (data == NULL && size > 0)
        failure_blame(request, MISTAKE_CALL, "passed NULL to tpoold_write");
    else
        buffer_append(reply_body(request), data, size);
}

void tpoold_print(tpoold_request_t *request, const char *text)
{
    if (text == NULL)
        failure_blame(request, MISTAKE_CALL, "passed NULL to tpoold_print");
    else
        buffer_append_text(reply_body(request), text);
}

/* Formats in place, and again if the room at hand was too small. */
PRINTF_LIKE(2, 0)
static void write_formatted(tpoold_request_t *request, const char *format, va_list arguments)
{
    struct buffer *body = reply_body(request);
    size_t needed = USUAL_TEXT_BYTES;

    for (char *out; (out = buffer_reserve(body, needed)) != NULL;) {
        size_t room = body->capacity - body->size;
        va_list attempt;
        va_copy(attempt, arguments);
        int size = vsnprintf(out, room, format, attempt);
        va_end(attempt);

        if (size < 0) {
            failure_blame(request, MISTAKE_CALL, "gave a format that printf refuses");
            return;
        }
        if ((size_t)size < room) {
            body->size += (size_t)size;
            return;
        }
        needed = (size_t)size + 1;
    }
}

void tpoold_printf(tpoold_request_t *request, const char *format, ...)
{
    if (failure_is_null(request, format, __func__))
        return;

    va_list arguments;
    va_start(arguments, format);
    write_formatted(request, format, arguments);
    va_end(arguments);
}
