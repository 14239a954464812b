/* Any gRPC method, unary or streaming. Messages are framed alike in both directions, so their bytes
 * go back as they arrive, and need no decoding. */
#include "proto/http_reply.h"
#include "server/base/clock.h"
#include "server/config/config.h"
#include "server/config/units.h"
#include "server/endpoints/endpoints.h"
#include "server/handler/builtin.h"

#define SLEEP_FIELD "x-sleep"

static void copy_field(tpoold_request_t *request, const char *name)
{
    struct span value = request_header(request, name);

    if (value.size > 0 && http_is_field_value(value))
        reply_add_header(request, span_of(name), value);
}

/* The head waits for the first message, so that a call can be retried until then. */
static void begin_reply(tpoold_request_t *request)
{
    copy_field(request, "content-type");
    copy_field(request, "grpc-encoding");
    grpc_begin(request);
}

static void echo_messages(tpoold_request_t *request, void *state)
{
    struct grpc_framing *framing = state;
    struct span bytes = request_body(request);
    if (tpoold_cancelled(request))
        return;

    enum grpc_code code =
        grpc_framing_read(framing, bytes, request_config(request)->max_body_bytes);
    if (code != GRPC_OK) {
        grpc_finish(request, code,
                    code == GRPC_INTERNAL ? "a message starts with a flag other than 0 or 1"
                                          : "a message is larger than --max-body");
        return;
    }
    if (bytes.size > 0 && !request->state.head_sent)
        begin_reply(request);
    if (bytes.size > 0)
        reply_borrow(request, bytes);
    if (tpoold_read(request, echo_messages, framing))
        return;
    if (grpc_framing_is_between_messages(framing))
        grpc_finish(request, GRPC_OK, NULL);
    else
        grpc_finish(request, GRPC_INTERNAL, "the request ended in the middle of a message");
}

static void echo(tpoold_request_t *request)
{
    struct grpc_framing *framing = tpoold_alloc(request, sizeof(*framing));
    if (framing != NULL)
        echo_messages(request, framing);
}

static void sleep_and_echo(tpoold_request_t *request)
{
    struct span text = request_header(request, SLEEP_FIELD);
    uint64_t max_ns = request_config(request)->max_delay_ns;
    uint64_t ns = 0;

    if (!units_parse_duration(text, &ns)) {
        grpc_finish(request, GRPC_INVALID_ARGUMENT, SLEEP_FIELD " must be a duration such as 20ms");
    } else if (max_ns != 0 && ns > max_ns) {
        grpc_finish(request, GRPC_INVALID_ARGUMENT, SLEEP_FIELD " must be within --max-delay");
    } else {
        clock_sleep_ns(ns);
        echo(request);
    }
}

#define ECHO_ROUTE(function, more_flags)                                                          \
    {                                                                                             \
        .method = SPAN_INIT("POST"), .path = SPAN_INIT("*"), .handler = (function),               \
        .flags = TPOOLD_STREAM_BODY | (more_flags), .max_body = TPOOLD_UNLIMITED, .label = "grpc" \
    }

const struct route *endpoints_grpc_route(const struct head *head)
{
    static const struct route quick = ECHO_ROUTE(echo, TPOOLD_QUICK);
    static const struct route slow = ECHO_ROUTE(sleep_and_echo, 0);

    if (!grpc_is_call(head))
        return NULL;
    return head_find(head, SPAN(SLEEP_FIELD)).data == NULL ? &quick : &slow;
}
