/* Endpoints that give back the client's own bytes. */
#include "proto/http_head.h"
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "server/endpoints/endpoints.h"
#include "server/endpoints/shared/param.h"
#include "server/handler/builtin.h"

/* ---- WebSocket messages ---- */

static void send_back(tpoold_request_t *request, void *state)
{
    size_t size = 0;
    const void *message = tpoold_body(request, &size);

    if (tpoold_cancelled(request))
        return;
    tpoold_send_message(request, tpoold_message_type(request), message, size);
    tpoold_read(request, send_back, state);
}

/* A browser that offers subprotocols hangs up unless one is chosen, and an echo speaks any. */
static void choose_subprotocol(tpoold_request_t *request)
{
    struct span offered = request_header(request, "Sec-WebSocket-Protocol");
    struct span first;

    if (span_next_item(&offered, ',', &first) && http_is_field_name(first))
        reply_add_header(request, SPAN("Sec-WebSocket-Protocol"), first);
}

/* False, having done nothing, unless the client asks for a WebSocket. */
static NEVER_INLINE bool try_websocket(tpoold_request_t *request)
{
    if (!tpoold_accept_websocket(request))
        return false;
    choose_subprotocol(request);
    tpoold_read(request, send_back, NULL);
    return true;
}

void echo_websocket(tpoold_request_t *request)
{
    if (try_websocket(request))
        return;
    tpoold_error(request, 426,
                 "this path takes a WebSocket: a GET over HTTP/1.1 with \"Upgrade: websocket\" and "
                 "\"Connection: Upgrade\", which a proxy must pass on");
    tpoold_add_header(request, "Upgrade", "websocket");
}

/* ---- Bodies ---- */

static void copy_codings(tpoold_request_t *request)
{
    struct span lines = request_fields(request);
    struct span codings;

    while (http_field_find(&lines, SPAN("Content-Encoding"), &codings)) {
        if (http_is_field_value(codings))
            reply_add_header(request, SPAN("Content-Encoding"), codings);
    }
}

static NEVER_INLINE void send_body_back(tpoold_request_t *request)
{
    struct span type = request_header(request, "Content-Type");
    if (type.size > 0 && http_is_field_value(type))
        reply_add_header(request, SPAN("Content-Type"), type);
    else
        reply_set_type(request, MEDIA_TYPE_BINARY);
    copy_codings(request);
    tpoold_sandbox(request);
    reply_borrow(request, request_body(request));
}

void echo_body(tpoold_request_t *request)
{
    if (request_head(request)->asks_for_websocket && try_websocket(request))
        return;
    if (request_body(request).size == 0) {
        /* The reply that load tests measure: ASCII needs no charset, and a constant no sandbox. */
        reply_set_type(request, "text/plain");
        reply_borrow(request, SPAN("hello from tpoold\n"));
    } else {
        send_body_back(request);
    }
}

void echo_dump(tpoold_request_t *request)
{
    reply_borrow(request, request_head(request)->raw);
    reply_borrow(request, request_body(request));
}
