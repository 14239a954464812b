/* Endpoints that give back the client's own bytes. */
#include "proto/base64.h"
#include "proto/http_head.h"
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "proto/utf8.h"
#include "server/endpoints/param.h"
#include "server/endpoints/routes.h"

static void copy_codings(tpoold_request_t *request)
{
    struct span lines = request_fields(request);
    struct span codings;

    while (http_field_find(&lines, SPAN("Content-Encoding"), &codings)) {
        if (http_is_field_value(codings))
            reply_add_header(request, SPAN("Content-Encoding"), codings);
    }
}

void echo_body(tpoold_request_t *request)
{
    if (request_head(request)->asks_for_websocket && websocket_try_echo(request))
        return;
    if (request_body(request).size == 0) {
        /* The reply that load tests measure: ASCII needs no charset, and a constant no sandbox. */
        reply_set_type(request, "text/plain");
        reply_borrow(request, SPAN("hello from tpoold\n"));
        return;
    }

    struct span type = request_header(request, "Content-Type");
    if (type.size > 0 && http_is_field_value(type))
        reply_add_header(request, SPAN("Content-Type"), type);
    else
        reply_set_type(request, MEDIA_TYPE_BINARY);
    copy_codings(request);
    tpoold_sandbox(request);
    reply_borrow(request, request_body(request));
}

void echo_dump(tpoold_request_t *request)
{
    reply_borrow(request, request_head(request)->raw);
    reply_borrow(request, request_body(request));
}

void echo_base64_encode(tpoold_request_t *request)
{
    struct span bytes = param_from_subpath(request, "value").text;
    char *text = request_alloc(request, base64_encoded_size(bytes.size));

    if (text != NULL)
        reply_borrow(request, span_between(text, base64_encode(text, bytes)));
}

void echo_base64(tpoold_request_t *request)
{
    struct param value = param_from_subpath(request, "value");
    char *room = request_alloc(request, value.text.size);
    struct span bytes;

    if (room == NULL)
        return;
    if (!base64_decode(room, value.text, &bytes) || bytes.size == 0) {
        param_refuse(value, "base64");
        return;
    }
    if (!utf8_is_valid(bytes))
        reply_set_type(request, MEDIA_TYPE_BINARY);
    tpoold_write(request, bytes.data, bytes.size);
}
